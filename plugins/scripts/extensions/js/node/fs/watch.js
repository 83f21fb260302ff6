// Watching files. The host sends no news of them, so they are looked at again and again.
const EventEmitter = require("node:events");
const { absolute, inside, nameOf } = require("node/fs/paths");
const { calls: stats, look, Stats } = require("node/fs/stats");
const { readdir } = require("node/fs/folders").calls;

const WATCH_MS = 500;
const WATCH_FILE_MS = 5007;
const watchedFiles = new Map();

const stamp = (path) => JSON.stringify(look(path));

function polling(ms, check) {
  const watcher = new EventEmitter();
  const timer = setInterval(check, ms, watcher);
  const close = () => {
    clearInterval(timer);
    watcher.emit("close");
  };
  return Object.assign(watcher, { close, ref: () => watcher, unref: () => watcher });
}

function watch(given, options, listener = options) {
  const path = absolute(given);
  const isFolder = stats.stat(given).isDirectory();
  const survey = () => {
    if (!isFolder) return new Map([[nameOf(path), stamp(path)]]);
    const names = look(path) ? readdir(path, { recursive: options?.recursive }) : [];
    return new Map(names.map((name) => [name, stamp(inside(path, name))]));
  };
  let latest = survey();
  const watcher = polling(WATCH_MS, () => {
    const earlier = latest;
    latest = survey();
    for (const name of new Set([...earlier.keys(), ...latest.keys()])) {
      const kind = earlier.get(name) && latest.get(name) ? "change" : "rename";
      if (earlier.get(name) !== latest.get(name)) watcher.emit("change", kind, name);
    }
  });
  options?.signal?.addEventListener("abort", watcher.close);
  return typeof listener === "function" ? watcher.on("change", listener) : watcher;
}

async function* changes(given, options) {
  const watcher = watch(given, options);
  try {
    for await (const [eventType, filename] of EventEmitter.on(watcher, "change", options))
      yield { eventType, filename };
  } finally {
    watcher.close();
  }
}

function watchFile(given, options, listener = options) {
  const path = absolute(given);
  const facts = () => new Stats(path, look(path) ?? { kind: "other" });
  let latest = facts();
  const check = (watcher) => {
    const earlier = latest;
    latest = facts();
    if (earlier.mtimeMs !== latest.mtimeMs || earlier.size !== latest.size) watcher.emit("change", latest, earlier);
  };
  if (!watchedFiles.has(path)) watchedFiles.set(path, polling(options?.interval ?? WATCH_FILE_MS, check));
  return watchedFiles.get(path).on("change", listener);
}

function unwatchFile(given, listener) {
  const watcher = watchedFiles.get(absolute(given));
  if (!watcher || (listener && watcher.off("change", listener).listenerCount("change") > 0)) return;
  watcher.close();
  watchedFiles.delete(absolute(given));
}

module.exports = { watch, changes, watchFile, unwatchFile };

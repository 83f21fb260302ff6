// `node:fs`: each function blocking, with a callback, and with a promise.
const { withStubs, guarded } = require("errors");
const { blocking, exists, constants } = require("node/files");

const WATCH_MS = 500;

const each = (change) => Object.fromEntries(Object.entries(blocking).map(change));
const promises = each(([name, run]) => [name, async (...given) => run(...given)]);

const withCallback =
  (run) =>
  (...given) => {
    const callback = given.pop();
    run(...given).then(
      (value) => guarded(callback, null, value),
      (error) => guarded(callback, error),
    );
  };

/** It looks twice a second, and not below a folder's own entries. */
function watch(path, options, listener = options) {
  const stamp = (file) => JSON.stringify(blocking.stat(file, { throwIfNoEntry: false }));
  const isFolder = blocking.stat(path).isDirectory();
  const look = () =>
    new Map(
      isFolder
        ? blocking.readdir(path).map((name) => [name, stamp(`${path}/${name}`)])
        : [[String(path).split("/").at(-1), stamp(path)]],
    );
  const watcher = new (require("libraries/events"))();
  let before = look();
  const timer = setInterval(() => {
    const earlier = before;
    before = look();
    for (const name of new Set([...earlier.keys(), ...before.keys()])) {
      const kind = earlier.get(name) && before.get(name) ? "change" : "rename";
      if (earlier.get(name) !== before.get(name)) watcher.emit("change", kind, name);
    }
  }, WATCH_MS);
  if (typeof listener === "function") watcher.on("change", listener);
  return Object.assign(watcher, { close: () => clearInterval(timer), unref: () => watcher });
}

function createReadStream(path, options) {
  const stream = new (require("node/stream").Readable)({ encoding: require("node/bytes").encodingOf(options) });
  const whole = (data) => {
    stream.push(data);
    stream.push(null);
  };
  promises.readFile(path).then(whole, (error) => stream.destroy(error));
  return stream;
}

function createWriteStream(path, options) {
  if (!options?.flags?.startsWith("a")) blocking.writeFile(path, "");
  return new (require("node/stream").Writable)({
    write: (data, _, done) => promises.appendFile(path, data).then(() => done(), done),
  });
}

module.exports = {
  ...each(([name]) => [name, withCallback(promises[name])]),
  ...each(([name, run]) => [`${name}Sync`, run]),
  promises: withStubs("node:fs/promises", { ...promises, constants }),
  existsSync: exists,
  constants,
  watch,
  createReadStream,
  createWriteStream,
};

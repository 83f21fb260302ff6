// Takes all that comes from the host: the order to load, requests, and the ends of waits.
const { about, holds, now, settle } = require("host");
const { describe, place, tellOfUnshown, warn } = require("errors");
const registry = require("pi/registry");

const open = new Map();
const rejections = new Map();
let loading;
let isLoaded = false;

async function load() {
  const { api } = require("pi/api");
  for (const path of require("modules/survey").entries()) {
    const namespace = await require("modules/load").importModule(path, path);
    const factory = [namespace.default?.default, namespace.default].find((it) => typeof it === "function");
    if (!factory) throw new Error("its default export is not a function");
    await factory(api);
  }
  // The editor's text has to be known before `getEditorText` asks for it.
  if (about.mode === "tui" && holds("input")) require("pi/editor/link").connect();
  await require("pi/events").discoverResources();
  registry.publish();
  isLoaded = true;
  now("ready");
}

function finish(id, output) {
  if (!open.has(id)) return;
  registry.publishChanges();
  now("finish", id, output);
  open.delete(id);
}

const fail = (id, text) => finish(id, { content: text, isError: true });

async function serve({ id, task, name, text, callId }) {
  let controller;
  const request = {
    task,
    name,
    get controller() {
      controller ??= new AbortController();
      return controller;
    },
    update: (output) => now("update", id, output),
  };
  open.set(id, request);
  try {
    await loading;
    const events = require("pi/events");
    if (name !== "session_start") await events.ensureStarted();
    if (task === "call") return finish(id, await require("pi/tools").run(request, callId, JSON.parse(text)));
    if (task === "event" && (name === "provider_request" || name === "route")) {
      return finish(id, { details: await require("pi/providers")[name](request, JSON.parse(text)) });
    }
    if (task === "event") return finish(id, { details: await events.handle(request, JSON.parse(text)) });
    await registry.commands.get(name).handler(text, require("pi/context").forCommand(request));
    finish(id, {});
  } catch (error) {
    // The model is to read a tool's own words.
    const isMeant = task === "call" && error?.name === "Error" && !error.code;
    fail(id, isMeant ? error.message : describe(error));
  }
}

/** Whatever was stopped has left its promise unsettled, so all that is open has to fail. */
function overrun({ seconds, stack }) {
  const reason = `it ran for more than ${seconds} s and was stopped (${place(stack ?? "") ?? about.path}).`;
  if (!isLoaded) return now("fail", reason);
  if (open.size === 0) {
    require("node/timers").clearAll();
    warn(`${reason} Its timers are disabled.`);
  }
  for (const [id, { task, name }] of open) {
    const isOff = task === "event" && require("pi/events").turnOff(name);
    fail(id, isOff ? `${reason} Its hook on ${name} is disabled until it is reloaded.` : reason);
  }
}

const handlers = {
  load({ isChosen }) {
    if (!isChosen && require("modules/survey").prepare() === "node") return now("useNode");
    loading = load().catch((error) => now("fail", `it cannot be loaded: ${describe(error)}`));
  },
  request: serve,
  settle,
  overrun,
  cancel({ id }) {
    const request = open.get(id);
    open.delete(id);
    request?.controller.abort();
  },
  idle() {
    for (const reason of rejections.values()) warn(describe(reason));
    rejections.clear();
    tellOfUnshown();
    if (isLoaded) registry.publishChanges();
  },
};

globalThis.__receive = (json, bytes) => {
  const message = JSON.parse(json);
  handlers[message.kind](message, bytes);
};
globalThis.__rejected = (promise, reason, isHandled) => {
  if (isHandled) rejections.delete(promise);
  else rejections.set(promise, reason);
};

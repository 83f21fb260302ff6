// `pi.events`. Between extensions a payload travels as JSON, in which a function is a handle that calls back.
const { now } = require("host");
const { guarded, unsupported } = require("errors");
const registry = require("pi/registry");

const [CALL, RETURN, HANDLE] = ["pinion:call", "pinion:return", "pinion:function"];
/** Nothing tells when the other side has let go of a handle, so the least recently used is dropped. */
const MAX_HANDLES = 1000;
/** A caller cannot know that the function's extension has ended, unless that stays silent for this long. */
const ANSWER_MS = 10_000;

const lent = new Map();
const calls = new Map();
const heard = new Set();

const uniqueId = () => `${now("random")}-${now("random")}`;

function createEventBus() {
  const listeners = new Map();
  return {
    on(channel, listener) {
      const entry = { listener };
      listeners.set(channel, (listeners.get(channel) ?? new Set()).add(entry));
      return () => void listeners.get(channel)?.delete(entry);
    },
    emit(channel, data) {
      for (const { listener } of [...(listeners.get(channel) ?? [])]) guarded(listener, data);
    },
    clear: () => listeners.clear(),
  };
}

function hear(channel, listener) {
  if (!heard.has(channel)) registry.subscribe(registry.listeners, channel, listener);
  heard.add(channel);
}

function lend(run, id = uniqueId()) {
  hear(CALL, serve);
  lent.delete(id);
  lent.set(id, run);
  if (lent.size > MAX_HANDLES) lent.delete(lent.keys().next().value);
  return { [HANDLE]: id };
}

/** Whoever could call the functions of `pi` or of a `ctx` would have this extension's rights. */
const holdsRights = (value) => ["registerTool", "hasPendingMessages", "getApiKeyAndHeaders"].some((it) => it in value);

function pack(value, parents = []) {
  if (typeof value === "function") return lend(value.bind(parents.at(-1)));
  if (typeof value === "bigint") return String(value);
  if (Object(value) !== value) return value;
  if (parents.includes(value) || holdsRights(value)) return undefined;
  if (value instanceof Error) return { name: value.name, message: value.message };
  if (typeof value.toJSON === "function") return value.toJSON();
  const inner = (item) => pack(item, [...parents, value]);
  return Array.isArray(value) ? value.map(inner) : mapValues(value, inner);
}

const mapValues = (object, change) => Object.fromEntries(Object.entries(object).map(([key, it]) => [key, change(it)]));

function unpack(value) {
  if (Object(value) !== value) return value;
  if (HANDLE in value) return (...args) => callBack(value[HANDLE], args);
  return Array.isArray(value) ? value.map(unpack) : mapValues(value, unpack);
}

function send(channel, data) {
  const packed = pack(data);
  // The host has to know that this extension listens before an answer can come.
  if (lent.size + calls.size > 0) registry.publishChanges();
  now("broadcast", channel, packed);
}

function callBack(handle, args) {
  const [id, { promise, resolve, reject }] = [uniqueId(), Promise.withResolvers()];
  const giveUp = () => settle({ id, error: "The function is unavailable: its extension exited or was reloaded." });
  calls.set(id, { resolve, reject, timer: setTimeout(giveUp, ANSWER_MS) });
  hear(RETURN, settle);
  send(CALL, { id, handle, args });
  return promise;
}

async function serve({ id, handle, args }) {
  const run = lent.get(handle);
  if (!run) return;
  lend(run, handle);
  send(RETURN, { id, isRunning: true });
  try {
    send(RETURN, { id, value: await run(...unpack(args)) });
  } catch (error) {
    send(RETURN, { id, error: String(error?.message ?? error) });
  }
}

function settle({ id, isRunning, value, error }) {
  const call = calls.get(id);
  if (call) clearTimeout(call.timer);
  if (!call || isRunning) return;
  calls.delete(id);
  if (error === undefined) call.resolve(unpack(value));
  else call.reject(new Error(error));
}

const local = createEventBus();

function on(channel, listener) {
  hear(channel, (data) => local.emit(channel, unpack(data)));
  return local.on(channel, listener);
}

function emit(channel, data) {
  local.emit(channel, data);
  try {
    send(channel, data);
  } catch (error) {
    // A run that only asks for flags has no session, and so nobody else to tell.
    if (error.code !== "ENOENT") unsupported("pi.events.emit with this value", error.message);
  }
}

module.exports = { createEventBus, on, emit };

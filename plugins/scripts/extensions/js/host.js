// The way to the plugin's Rust side, and from there to pinion.
const { __host: host } = globalThis;
const { parse, stringify } = JSON;
const waiting = new Map();
let nextId = 0;

// Half of a surrogate pair is no text to the host. JSON escapes only those, so other text needs no second look.
function toJson(value) {
  const json = stringify(value);
  if (!json.includes("\\ud")) return json;
  return stringify(value, (_, inner) => (typeof inner === "string" ? inner.toWellFormed() : inner));
}

function withFault(error, fault) {
  const [, code, message] = /^(E[A-Z]+) (.*)$/s.exec(fault) ?? [];
  return code ? Object.assign(error, { code, message }) : error;
}

/** Gives text or bytes. */
function raw(request, bytes) {
  const json = toJson(request);
  try {
    return bytes ? host(json, bytes) : host(json);
  } catch (error) {
    throw withFault(error, error?.message);
  }
}

const now = (...request) => parse(raw(request));

/** A promise whose `id` names what the wait opens, and ends it. It gives bytes if the host has any, with `full` both. */
function begin(kind, fields, bytes, full) {
  const id = nextId++;
  const promise = new Promise((resolve, reject) => {
    raw(["begin", id, { kind, ...fields }], bytes);
    // Made here, so that its stack leads to the extension's line.
    waiting.set(id, { resolve, reject, full, error: kind === "sleep" || kind === "next" ? undefined : new Error() });
  });
  return Object.assign(promise, { id });
}

function end(id) {
  waiting.delete(id);
  now("end", id);
}

function settle({ id, value, fault }, bytes) {
  const wait = waiting.get(id);
  waiting.delete(id);
  if (fault) wait?.reject(withFault(wait.error ?? new Error(), fault));
  else wait?.resolve(wait.full ? { value, bytes } : (bytes ?? value));
}

/** Ends the wait, and rejects, if the signal is aborted first. */
function unlessAborted(wait, signal) {
  if (!signal) return wait;
  return new Promise((resolve, reject) => {
    const abort = () => {
      end(wait.id);
      reject(signal.reason);
    };
    if (signal.aborted) return abort();
    signal.addEventListener("abort", abort);
    wait.then(resolve, reject).then(() => signal.removeEventListener("abort", abort));
  });
}

/** Throws unless the user grants it. */
const need = (capability) => now("request", capability);

function may(capability) {
  try {
    need(capability);
    return true;
  } catch {
    return false;
  }
}

/** Whether a right is held, which asks nobody. */
const holds = (capability) => now("holds", capability);

/** Has the host hear of changes soon. Only Node.js runs code that no message from the host has caused. */
const wake = () => globalThis.__wake?.();

const about = { ...now("about"), engine: globalThis.__wake ? "node" : "quickjs" };

const show = (kind, fields) => now("show", kind, fields);

module.exports = { about, raw, now, begin, end, settle, unlessAborted, need, may, holds, wake, show };

// Runs first. Each module of this folder is a CommonJS function, and is loaded by its path when it is first needed.
const loaded = new Map();
function load(name) {
  if (!loaded.has(name)) {
    const own = { exports: {} };
    const run = globalThis.__evaluate(name);
    loaded.set(name, own);
    run(own.exports, load, own);
  }
  return loaded.get(name).exports;
}

const GLOBALS = {
  "node/timers": "setTimeout clearTimeout setInterval clearInterval setImmediate clearImmediate",
  "node/process": "process",
  "node/console": "console",
  "node/buffer": "Buffer",
  "node/crypto": "crypto",
  "libraries/url": "URL URLSearchParams",
  "web/abort": "AbortController AbortSignal Event EventTarget",
  "web/fetch": "fetch Headers Response",
  "web/text": "TextEncoder TextDecoder",
  "web/clone": "structuredClone",
  "web/intl": "Intl",
};
for (const [from, names] of Object.entries(GLOBALS)) {
  for (const name of names.split(" ")) {
    const set = (value) => Object.defineProperty(globalThis, name, { value, configurable: true, writable: true })[name];
    // A library that looks for the real thing while it loads finds none.
    const get = () => {
      set(undefined);
      return set(load(from)[name]);
    };
    Object.defineProperty(globalThis, name, { get, set, configurable: true });
  }
}
globalThis.global = globalThis;
Error.stackTraceLimit = 30;
Number.prototype.toLocaleString = function (...given) {
  return new Intl.NumberFormat(...given).format(this);
};
load("inbox");

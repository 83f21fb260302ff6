// The globals that QuickJS lacks. Each is loaded when it is first used.
const GLOBALS = {
  "node/timers": "setTimeout clearTimeout setInterval clearInterval setImmediate clearImmediate",
  "node/process": "process navigator",
  "node/console": "console",
  "node/buffer": "Buffer",
  "node/crypto": "crypto",
  "libraries/url": "URL URLSearchParams",
  "web/abort": "AbortController AbortSignal Event EventTarget CustomEvent MessageEvent",
  "web/fetch": "fetch",
  "web/messages": "Request Response",
  "web/streams": `ReadableStream WritableStream TransformStream ByteLengthQueuingStrategy CountQueuingStrategy
    TextDecoderStream TextEncoderStream CompressionStream DecompressionStream`,
  "libraries/headers": "Headers",
  "libraries/blob": "Blob File FormData",
  "web/text": "TextEncoder TextDecoder",
  "libraries/clone": "structuredClone",
  "web/intl": "Intl",
};
for (const [from, names] of Object.entries(GLOBALS)) {
  for (const name of names.split(/\s+/)) {
    const set = (value) => Object.defineProperty(globalThis, name, { value, configurable: true, writable: true })[name];
    // A library that looks for the real thing while it loads finds none.
    const get = () => {
      set(undefined);
      return set(require(from)[name]);
    };
    Object.defineProperty(globalThis, name, { get, set, configurable: true });
  }
}
globalThis.global = globalThis;
// The library for `util.inspect` lists its members.
globalThis.Atomics = require("errors").withStubs("Atomics", {}, require("errors").NEEDS_NODE);
Number.prototype.toLocaleString = function (...given) {
  return new Intl.NumberFormat(...given).format(this);
};

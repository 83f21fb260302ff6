// `node:util`.
const { guarded } = require("errors");
const { withLazy, membersOf } = require("node/lazy");

const custom = Symbol.for("nodejs.util.promisify.custom");
const inspecting = () => require("libraries/inspect");

function promisify(original) {
  const promised = function (...given) {
    return new Promise((resolve, reject) =>
      original.call(this, ...given, (error, value) => (error ? reject(error) : resolve(value))),
    );
  };
  return original[custom] ?? promised;
}

const callbackify = (original) =>
  function (...given) {
    const callback = given.pop();
    original.apply(this, given).then(
      (value) => guarded(callback, null, value),
      (error) => guarded(callback, error),
    );
  };

function inherits(child, parent) {
  child.super_ = parent;
  Object.setPrototypeOf(child.prototype, parent.prototype);
}

/** As in Node.js, text stays plain for a stream that is no terminal, and `process.stdout` is none. */
function styleText(styles, text, { validateStream = true, stream = process.stdout } = {}) {
  const codes = [styles].flat().map((style) => inspecting().inspect.colors[style]);
  if (codes.includes(undefined)) throw new TypeError(`Unknown style ${styles}`);
  if (validateStream && !stream.isTTY) return text;
  return codes.reduceRight((inner, [on, off]) => `\x1b[${on}m${inner}\x1b[${off}m`, text);
}

const util = {
  promisify: Object.assign(promisify, { custom }),
  callbackify,
  inherits,
  styleText,
  deprecate: (original) => original,
  debuglog: () => Object.assign(() => {}, { enabled: false }),
  isArray: Array.isArray,
  toUSVString: (text) => String(text).toWellFormed(),
  aborted: async (signal) => void (signal.aborted || (await require("node:events").once(signal, "abort"))),
};

module.exports = withLazy(util, {
  ...membersOf("libraries/inspect", "inspect format formatWithOptions stripVTControlCharacters"),
  ...membersOf("libraries/assert", "isDeepStrictEqual"),
  ...membersOf("libraries/parse-args", "parseArgs"),
  ...membersOf("web/text", "TextEncoder TextDecoder"),
  types: () => ({
    ...require("libraries/types"),
    isProxy: globalThis.__engine.isProxy,
    isNativeError: Error.isError,
    isPromise: (value) => value instanceof Promise,
    isModuleNamespaceObject: (value) => value?.__esModule === true,
    isExternal: () => false,
  }),
});

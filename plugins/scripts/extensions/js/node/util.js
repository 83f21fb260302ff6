// `node:util`.
const custom = Symbol.for("nodejs.util.promisify.custom");

function promisify(original) {
  const promised = function (...given) {
    return new Promise((resolve, reject) =>
      original.call(this, ...given, (error, value) => (error ? reject(error) : resolve(value))),
    );
  };
  return original[custom] ?? promised;
}

function isDeepStrictEqual(one, other) {
  if (Object(one) !== one || Object(other) !== other) return Object.is(one, other);
  const parts = (value) =>
    value instanceof Map || value instanceof Set ? [...value] : value instanceof Date ? [+value] : value;
  const [ours, theirs] = [parts(one), parts(other)];
  const isAlike =
    Object.getPrototypeOf(one) === Object.getPrototypeOf(other) &&
    Object.keys(ours).length === Object.keys(theirs).length;
  return (
    isAlike && Object.keys(ours).every((key) => Object.hasOwn(theirs, key) && isDeepStrictEqual(ours[key], theirs[key]))
  );
}

module.exports = {
  ...require("node/inspect"),
  TextEncoder,
  TextDecoder,
  promisify: Object.assign(promisify, { custom }),
  isDeepStrictEqual,
  inherits: (child, parent) => void Object.setPrototypeOf(child.prototype, parent.prototype),
  deprecate: (original) => original,
  debuglog: () => () => {},
  stripVTControlCharacters: (text) => require("packages/tui/text").stripAnsi(text),
};

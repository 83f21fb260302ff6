// Values as text for people.
function inspect(value) {
  const seen = new WeakSet();
  const plain = (_, inner) => {
    if (typeof inner === "bigint" || typeof inner === "function" || inner instanceof Error) return String(inner);
    if (Object(inner) !== inner) return inner;
    if (seen.has(inner)) return "[seen above]";
    seen.add(inner);
    return inner instanceof Map || inner instanceof Set ? [...inner] : inner;
  };
  return value instanceof Error ? require("errors").describe(value) : (JSON.stringify(value, plain) ?? String(value));
}

const shown = (value) => (typeof value === "string" ? value : inspect(value));

function format(first = "", ...rest) {
  const filled = shown(first).replace(/%[sdifjoO]/g, (mark) => (rest.length > 0 ? shown(rest.shift()) : mark));
  return [filled, ...rest.map(shown)].join(" ");
}

module.exports = { inspect: Object.assign(inspect, { custom: Symbol.for("nodejs.util.inspect.custom") }), format };

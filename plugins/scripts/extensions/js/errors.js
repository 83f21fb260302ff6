// Says what went wrong, with the line of the extension's source.
const { about, now } = require("host");

/** By a module's path: for each line of its code, that of its source. */
const lineTables = new Map();
/** Unsupported APIs whose error nobody has been shown yet. */
const unshown = new Set();
const told = new Set();

const NEEDS_NODE = `That needs Node.js 20 or later. If it is not on your PATH, install it (https://nodejs.org). If it is, put \
"plugins": {"${about.name}": {"engine": "node"}} in settings.json.`;

function place(stack) {
  const [, path, line] = /(?:\(|at )(\/[^\n]*?):(\d+)(?::\d+)?\)?$/m.exec(stack) ?? [];
  return path ? `${path}:${JSON.parse(lineTables.get(path) ?? "[]")[line - 1] ?? line}` : undefined;
}

function describe(error) {
  if (unshown.delete(error) || error?.isPlaced) return error.message;
  const named = error instanceof Error && error.name !== "Error" ? `${error.name}: ` : "";
  const text = error?.message ?? (typeof error === "object" ? require("node:util").inspect(error) : error);
  return `${named}${text} (${place(error?.stack ?? "") ?? about.path})`;
}

/** Says each thing once. */
function warn(text) {
  if (told.size < 100 && !told.has(text)) now("log", text, true);
  told.add(text);
}

/** The user hears of this error, whatever becomes of it. */
function unsupported(api, advice = "") {
  const error = new Error();
  const where = place(error.stack) ?? about.path;
  error.message = `The extension ${about.name} uses ${api}, which pinion does not support (${where}). ${advice}`.trim();
  unshown.add(error);
  return Object.assign(error, { code: "ERR_NOT_SUPPORTED", isPlaced: true });
}

/** An extension can catch such an error, and the user still has to hear of it. */
function tellOfUnshown() {
  for (const error of unshown) warn(error.message);
  unshown.clear();
}

/** Stands for a function, a class or an object, and throws when it is called. */
function stub(api, advice) {
  const refuse = () => {
    throw unsupported(api, advice);
  };
  const isOwn = (target, key) => typeof key === "symbol" || key === "then" || key in target;
  return new Proxy(class {}.bind(), {
    apply: refuse,
    construct: refuse,
    get: (target, key) => {
      if (key === "prototype") return {};
      return isOwn(target, key) ? target[key] : stub(`${api}.${key}`, advice);
    },
  });
}

/** `members`, with a stub for each other name. */
function withStubs(name, members, advice) {
  const isLookedFor = (key) => typeof key === "symbol" || ["then", "toJSON", "default", "__esModule"].includes(key);
  const get = (target, key) => (key in target || isLookedFor(key) ? target[key] : stub(`${name}.${key}`, advice));
  return new Proxy(members, { get });
}

/** Stubs for these names, with blanks between them. */
const stubs = (owner, names, advice) =>
  Object.fromEntries(names.split(" ").map((name) => [name, stub(`${owner}.${name}`, advice)]));

/** For a callback that nobody waits for. */
function guarded(callback, ...given) {
  try {
    const result = callback(...given);
    if (result instanceof Promise) result.catch((error) => warn(describe(error)));
    return result;
  } catch (error) {
    warn(describe(error));
  }
}

module.exports = {
  NEEDS_NODE,
  lineTables,
  place,
  describe,
  warn,
  unsupported,
  tellOfUnshown,
  stub,
  stubs,
  withStubs,
  guarded,
};

// `process.env`. It is read one variable at a time, each of which the user has to grant.
const { about, now } = require("host");

const known = new Map(Object.entries({ HOME: about.home ?? undefined, TMPDIR: about.tempDir, PWD: about.cwd }));
// These would lead past the private folder, to places that the extension cannot use.
for (const kind of ["CONFIG", "DATA", "STATE", "CACHE"]) known.set(`XDG_${kind}_HOME`, undefined);
known.set("PI_CODING_AGENT_DIR", undefined);
const assigned = new Set();

function variable(name) {
  try {
    if (typeof name === "string" && !known.has(name)) known.set(name, now("variable", name) ?? undefined);
  } catch {
    // The user has been told how to grant it, and may yet do so.
  }
  return known.get(name);
}

function assign(name, value) {
  known.set(name, value);
  assigned.add(name);
  return true;
}

const env = new Proxy(
  {},
  {
    get: (target, name) => target[name] ?? variable(name),
    has: (_, name) => variable(name) !== undefined,
    set: (_, name, value) => assign(name, String(value)),
    deleteProperty: (_, name) => assign(name, undefined),
    ownKeys: () => [...new Set([...known.keys(), ...now("variables")])].filter((name) => variable(name) !== undefined),
    getOwnPropertyDescriptor: (_, name) =>
      variable(name) === undefined
        ? undefined
        : { value: variable(name), enumerable: true, configurable: true, writable: true },
  },
);

/** What a command is to get beyond the session's own environment. */
function additions(wanted = env) {
  const isNew = ([name, value]) => value !== undefined && (assigned.has(name) || known.get(name) !== value);
  return Object.entries(wanted)
    .filter(isNew)
    .map(([name, value]) => [name, String(value)]);
}

module.exports = { env, additions };

// The modules that come with pinion, by the names that extensions import.
const PI = {
  "agent-core": () => require("packages/agent-core"),
  ai: (path) => require("packages/ai").at(path),
  "coding-agent": () => require("packages/coding-agent"),
  tui: () => require("packages/tui"),
};

/** Undefined if the name is that of a file or of a dependency. */
function provided(name) {
  const [, pi, path = ""] =
    /^@(?:earendil-works|mariozechner)\/pi-(ai|coding-agent|tui|agent-core)(?:\/(.*))?$/.exec(name) ?? [];
  const [isTypebox, part] = /^(?:@sinclair\/)?typebox(?:\/(value|compile)r?)?$/.exec(name) ?? [];
  if (isTypebox) return part ? require("libraries/typebox")[part] : require("packages/typebox");
  if (name === "undici") return require("web/undici");
  if (pi) return PI[pi](path);
  // An extension's own `require` has to find pi's packages too.
  if (/^(node:)?module$/.test(name))
    return { ...require("node:module"), createRequire: require("modules/load").requireFrom };
  return require.builtin(name);
}

module.exports = { provided };

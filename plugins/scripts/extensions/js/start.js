// Runs first. Each module of this folder is a CommonJS function, and is loaded by its path when it is first needed.
const { __require: requireOfNode } = globalThis;
const loaded = new Map();

/** One of Node's modules, or undefined if there is none of that name. */
function builtin(name) {
  if (!requireOfNode) return load("node/index").builtin(name);
  return requireOfNode("node:module").isBuiltin(name) ? requireOfNode(name) : undefined;
}

function load(name) {
  if (name.startsWith("node:")) return builtin(name);
  if (!loaded.has(name)) {
    const own = { exports: {} };
    const run = globalThis.__evaluate(name);
    loaded.set(name, own);
    run(own.exports, load, own);
  }
  return loaded.get(name).exports;
}

load.builtin = builtin;
Error.stackTraceLimit = 30;
load(requireOfNode ? "engine-node/setup" : "node/globals");
load("inbox");

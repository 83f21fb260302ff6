// The extension's own tools, and which of the session's are active.
const { about, now, begin, need, may, unlessAborted } = require("host");
const registry = require("pi/registry");
const { tools, dormant } = registry;

/** The namespaces whose tools are still to come. */
const pending = new Set();
let knownBuiltIns;
/** The end of the last call of a tool that has to run alone. */
let lastInLine;

/** There are none in a run that only asks for flags. */
function builtIns() {
  try {
    knownBuiltIns ??= now("builtIns");
  } catch {
    knownBuiltIns = [];
  }
  return knownBuiltIns;
}

const builtIn = (name) => builtIns().find(({ tool }) => tool.name === name);

function registerTool(tool) {
  const original = builtIn(tool.name);
  if (original && !may(`replace:${tool.name}`)) return;
  tools.set(tool.name, original ? Object.create(tool, { queueBy: { value: original.queueBy } }) : tool);
  if (tool.defaultActive === false) dormant.add(tool.name);
  registry.changed();
}

function registerPendingNamespace(namespace, loading) {
  const done = () => void pending.delete(entry);
  const entry = { namespace, ready: Promise.resolve(loading).then(done, done) };
  pending.add(entry);
}

function listed() {
  registry.publishChanges();
  return now("tools");
}

const getActiveTools = () =>
  listed().flatMap(({ tool, isHidden, isDeferred }) => (isHidden || isDeferred ? [] : tool.name));

function getAllTools() {
  const known = [...listed(), ...builtIns().filter((it) => it.isSpare)].map(({ tool }) => tool);
  const all = new Map([...known, ...tools.values()].map((tool) => [tool.name, tool]));
  return [...all.values()].map(({ name, description, parameters, exposure = "direct", ...more }) => {
    const { outputSchema, promptGuidelines, namespace, annotations } = more;
    const source = builtIn(name) && !tools.has(name) ? "builtin" : "extension";
    const sourceInfo = { source, path: tools.has(name) ? about.path : "", scope: "user", origin: "top-level" };
    return {
      name,
      description,
      parameters,
      exposure,
      sourceInfo,
      outputSchema,
      promptGuidelines,
      namespace,
      annotations,
    };
  });
}

function setActiveTools(names) {
  for (const name of names) if (dormant.delete(name)) registry.changed();
  registry.publishChanges();
  now("load", names);
  for (const { tool, isHidden, isDeferred } of listed()) {
    if (!isDeferred && isHidden === names.includes(tool.name)) now("hide", tool.name, !isHidden);
  }
}

/** For a built-in that this extension has replaced, it is the built-in that runs. */
function call(name, input, signal) {
  if (!(builtIn(name) && tools.has(name))) need(`tools:${name}`);
  return unlessAborted(begin("tool", { name, input: input ?? {} }), signal);
}

/** The session's tools, each of which runs through the host. */
const callable = () =>
  listed().map(({ tool }) => ({
    ...tool,
    label: tool.name,
    execute: (_, input, signal) => call(tool.name, input, signal),
  }));

function asOutput(tool, callId, input, result, isPartial) {
  const { content = [], isError = false, terminate } = result ?? {};
  let details = result?.details;
  if (require("pi/messages").isPlain(details)) {
    const isDrawn = about.mode === "tui" && (tool.renderCall || tool.renderResult);
    const view =
      isDrawn && require("pi/drawing").viewOfCall(tool, callId, input, { ...result, content, isError }, isPartial);
    if (view) details = { ...details, view };
    if (terminate) details = { ...details, terminate: true };
  }
  return { content, details, isError };
}

async function run(request, callId, given) {
  const tool = tools.get(request.name);
  const input = tool.prepareArguments?.(given) ?? given;
  const { signal } = request.controller;
  const executeTool = async (name, args, options) => {
    const { isError, ...result } = await call(name, args, options?.signal ?? signal);
    return { toolCall: { type: "toolCall", id: callId, name, arguments: args }, result, isError };
  };
  const context = Object.assign(require("pi/context").forEvent(request), { executeTool });
  Object.defineProperty(context, "tools", { get: callable });
  const update = (partial) => request.update(asOutput(tool, callId, input, partial, true));
  const execute = () => tool.execute(callId, input, signal, update, context);
  if (tool.executionMode !== "sequential") return asOutput(tool, callId, input, await execute(), false);
  lastInLine = Promise.resolve(lastInLine).then(execute, execute);
  return asOutput(tool, callId, input, await lastInLine, false);
}

module.exports = {
  registerTool,
  registerPendingNamespace,
  getPendingNamespaces: () => [...pending],
  callable,
  getActiveTools,
  getAllTools,
  setActiveTools,
  builtIn,
  call,
  run,
};

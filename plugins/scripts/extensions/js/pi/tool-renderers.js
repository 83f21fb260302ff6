// `pi.registerToolRenderer`. A call is drawn when its result arrives, and the lines go into the result's details.
const { about } = require("host");
const { guarded } = require("errors");
const { tools } = require("pi/registry");

const resolvers = [];

/** Each resolver can ask the next. The last answer is the tool's own, if it is this extension's. */
const resolve = (name, index = 0) =>
  index < resolvers.length ? resolvers[index](name, () => resolve(name, index + 1)) : tools.get(name);

function draw({ toolName, toolCallId, input, content, details, isError }) {
  const renderers = guarded(resolve, toolName);
  const isNew = renderers !== tools.get(toolName) && (renderers?.renderCall || renderers?.renderResult);
  if (!isNew || !require("pi/messages").isPlain(details)) return undefined;
  const view = require("pi/drawing").viewOfCall(renderers, toolCallId, input, { content, details, isError }, false);
  return { details: { ...details, view } };
}

function registerToolRenderer(resolver) {
  if (resolvers.push(resolver) === 1 && about.mode === "tui") require("pi/events").on("tool_result", draw);
}

module.exports = { registerToolRenderer };

// What the extension has registered, and telling the host of it.
const { about, now, wake } = require("host");
const { warn } = require("errors");

const tools = new Map();
/** Registered, and not to be offered until they are made active. */
const dormant = new Set();
const commands = new Map();
const handlers = new Map();
const listeners = new Map();
const flags = new Map();
const renderers = { message: new Map(), entry: new Map() };
const additions = { providers: {}, skills: [], prompts: [] };
let isChanged = false;

function offered(tool) {
  const guidelines = (tool.promptGuidelines ?? []).map((line) => `\n- ${line}`).join("");
  return {
    name: tool.name,
    description: (tool.description ?? "") + guidelines,
    parameters: { type: "object", ...(tool.parameters ?? { properties: {} }) },
    summary: tool.promptSnippet,
    queueBy: tool.queueBy,
    isDeferred: tool.exposure === "deferred" || tool.exposure === "codemode",
  };
}

function publish() {
  isChanged = false;
  const shown = [...tools.values()].filter((tool) => tool.exposure !== "hidden" && !dormant.has(tool.name));
  const finders = { deferred: "tool_search", codemode: "codemode" };
  const group = {
    name: about.name,
    tools: shown.map(offered),
    commands: [...commands].map(([name, { description, shortcut }]) => ({ name, description, shortcut })),
    needs: [...new Set(shown.flatMap((tool) => finders[tool.exposure] ?? []))],
    hears: require("pi/events").heard(),
    additions: {
      ...additions,
      flags: [...flags].map(([name, flag]) => ({
        name,
        description: flag.description ?? "",
        takesValue: flag.type === "string",
      })),
    },
  };
  for (const problem of now("publish", group)) warn(problem);
}

function publishChanges() {
  try {
    if (isChanged) publish();
  } catch (error) {
    warn(error.message);
  }
}

function changed() {
  isChanged = true;
  wake();
}

/** Returns what takes it out again. */
function subscribe(all, key, callback) {
  all.set(key, [...(all.get(key) ?? []), callback]);
  changed();
  return () => {
    all.set(
      key,
      (all.get(key) ?? []).filter((other) => other !== callback),
    );
    changed();
  };
}

const lists = { tools, dormant, commands, handlers, listeners, flags, renderers, additions };
module.exports = { ...lists, publish, publishChanges, changed, subscribe };

// Loads extensions into an extension's agent. They run in this instance, so with this extension's rights.
const { basename, resolve } = require("node:path");
const { unsupported } = require("errors");
const { createEventBus } = require("pi/bus");
const { createSyntheticSourceInfo } = require("packages/coding-agent/helpers");

/** What the agent's session does for its extensions, once there is one. */
const ACTIONS = `sendMessage sendUserMessage appendEntry appendUsage setSessionName getSessionName setLabel
  getActiveTools getAllTools setActiveTools getCommands getSettings setModel getThinkingLevel setThinkingLevel`;

function createExtensionRuntime() {
  const tooEarly = (name) => () => {
    throw new Error(`pi.${name} needs the agent's session, which starts after its extensions have loaded.`);
  };
  return {
    ...Object.fromEntries(ACTIONS.split(/\s+/).map((name) => [name, tooEarly(name)])),
    flagValues: new Map(),
    pendingProviderRegistrations: [],
    registerProvider(name, config, extensionPath) {
      this.pendingProviderRegistrations.push({ name, config, extensionPath });
    },
    unregisterProvider(name) {
      this.pendingProviderRegistrations = this.pendingProviderRegistrations.filter((it) => it.name !== name);
    },
  };
}

function apiFor(extension, cwd, events, runtime) {
  const { handlers, tools, commands, flags, sourceInfo, path } = extension;
  // Such an agent has no screen, so what only draws is never called.
  const forScreen = "Shortcut MessageRenderer EntryRenderer ToolRenderer MarkdownTransformer".split(" ");
  const told = (name) => [name, () => void unsupported(`pi.${name} in an agent that it created`)];
  return {
    ...Object.fromEntries(ACTIONS.split(/\s+/).map((name) => [name, (...given) => runtime[name](...given)])),
    ...Object.fromEntries(forScreen.map((name) => [`register${name}`, () => {}])),
    ...Object.fromEntries(["registerMcpServer", "registerVirtualModel", "registerPendingNamespace"].map(told)),
    on(name, handler) {
      handlers.set(name, [...(handlers.get(name) ?? []), handler]);
      const isOther = (other) => other !== handler;
      return () => void handlers.set(name, handlers.get(name).filter(isOther));
    },
    registerTool: (definition) => void tools.set(definition.name, { definition, sourceInfo }),
    registerCommand: (name, command) => void commands.set(name, { ...command, name, sourceInfo }),
    registerFlag: (name, flag) => void flags.set(name, { ...flag, name, extensionPath: path }),
    getFlag: (name) => (flags.has(name) ? (runtime.flagValues.get(name) ?? flags.get(name).default) : undefined),
    registerProvider: (name, config) => runtime.registerProvider(name, config, path),
    unregisterProvider: (name) => runtime.unregisterProvider(name),
    getMcpServers: () => [],
    getPendingNamespaces: () => [],
    exec: (command, args, options) => require("pi/exec").exec(command, args, { cwd, ...options }),
    events,
  };
}

/** Its modules run anew, so that it shares no state with the same extension in the user's session. */
async function factoryAt(path) {
  const namespace = await require("modules/load").importAnew(path);
  const factory = [namespace.default?.default, namespace.default].find((it) => typeof it === "function");
  if (!factory) throw new Error(`${basename(path)} does not export a default function.`);
  return factory;
}

/** A source is a path, a function, or an object with a `name` and a `factory`. */
async function loadExtensions(sources, cwd, events = createEventBus()) {
  const [extensions, errors, runtime] = [[], [], createExtensionRuntime()];
  for (const [index, source] of sources.entries()) {
    const isFile = typeof source === "string";
    const path = isFile ? resolve(cwd, source) : `<inline:${source.factory ? source.name : index + 1}>`;
    const lists = ["handlers", "tools", "commands", "flags", "shortcuts", "messageRenderers"];
    const sourceInfo = createSyntheticSourceInfo(path, { source: isFile ? "local" : "inline" });
    const extension = {
      path,
      resolvedPath: path,
      sourceInfo,
      ...Object.fromEntries(lists.map((it) => [it, new Map()])),
    };
    try {
      const factory = isFile ? await factoryAt(path) : (source.factory ?? source);
      await factory(apiFor(extension, cwd, events, runtime));
      extensions.push(extension);
    } catch (error) {
      errors.push({ path, error: String(error?.message ?? error) });
    }
  }
  return { extensions, errors, runtime };
}

module.exports = {
  createExtensionRuntime,
  loadExtensions,
  discoverAndLoadExtensions: (paths, cwd, _, events) => loadExtensions(paths, cwd, events),
};

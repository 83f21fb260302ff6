// The object that an extension's default export is given.
const { about, now } = require("host");
const { refusal, unsupported, stubs, guarded } = require("errors");
const registry = require("pi/registry");
const { changed, subscribe } = registry;

const lazily = (from, names) =>
  Object.fromEntries(names.split(" ").map((name) => [name, (...given) => require(from)[name](...given)]));

// To throw would take the rest of the extension with it, such as its guards. The user is told all the same.
const told = (name) => [name, () => void unsupported(`pi.${name}`)];

const api = {
  ...lazily("pi/events", "on"),
  ...lazily("pi/tools", "registerTool getActiveTools getAllTools setActiveTools"),
  ...lazily("pi/messages", "sendMessage sendUserMessage appendEntry"),
  ...lazily("pi/models", "setModel getThinkingLevel setThinkingLevel registerProvider unregisterProvider"),
  ...lazily("pi/exec", "exec"),
  ...Object.fromEntries(
    "registerMarkdownTransformer registerToolRenderer registerMcpServer registerVirtualModel registerPendingNamespace"
      .split(" ")
      .map(told),
  ),
  ...stubs(
    "pi",
    "appendUsage getSettings getMcpServers unregisterMcpServer unregisterVirtualModel getPendingNamespaces",
  ),

  registerCommand(name, { description, handler, getArgumentCompletions }) {
    // Said when the command is used, and not at every start.
    const lack = getArgumentCompletions && about.mode === "tui" && refusal("getArgumentCompletions");
    registry.commands.set(name, { description, handler, lack });
    changed();
  },
  registerShortcut(shortcut, { description, handler }) {
    const name = `${about.name}:${shortcut.replace(/[^a-z0-9]/gi, "-")}`;
    registry.commands.set(name, { description, shortcut, handler: (_, context) => handler(context) });
    changed();
  },
  registerFlag(name, flag) {
    registry.flags.set(name, flag);
    changed();
  },
  getFlag(name) {
    const flag = registry.flags.get(name);
    const given = flag && now("flag", name);
    if (typeof given !== "string") return flag?.default;
    return flag.type === "string" ? given : true;
  },
  registerMessageRenderer: (type, renderer) => void registry.renderers.message.set(type, renderer),
  registerEntryRenderer: (type, renderer) => void registry.renderers.entry.set(type, renderer),

  setSessionName: (name) => void now("setName", name),
  getSessionName: () => now("session").name ?? undefined,
  setLabel: (id, label) => void now("setLabel", id, label),
  getCommands: () =>
    now("commands").map(({ path, ...command }) => ({
      ...command,
      sourceInfo: { path: path ?? "", source: command.source },
    })),

  events: {
    on: (channel, listener) => subscribe(registry.listeners, channel, listener),
    emit(channel, data) {
      for (const listener of registry.listeners.get(channel) ?? []) guarded(listener, data);
      try {
        now("broadcast", channel, data);
      } catch (error) {
        // A run that only asks for flags has no session, and so nobody else to tell.
        if (error.code !== "ENOENT") unsupported("pi.events.emit with a value that is no JSON", error.message);
      }
    },
  },
};

module.exports = { api };

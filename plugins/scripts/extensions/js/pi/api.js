// The object that an extension's default export is given.
const { about, now } = require("host");
const { unsupported } = require("errors");
const { lazily } = require("node/lazy");
const registry = require("pi/registry");
const { changed } = registry;

// To throw would take the rest of the extension with it, such as its guards. The user is told all the same.
const told = (name) => [name, () => void unsupported(`pi.${name}`)];

const api = {
  ...lazily("pi/events", "on"),
  ...lazily("pi/tools", "registerTool getActiveTools getAllTools setActiveTools"),
  ...lazily("pi/tools", "registerPendingNamespace getPendingNamespaces"),
  ...lazily("pi/messages", "sendMessage sendUserMessage appendEntry"),
  ...lazily("pi/models", "setModel getThinkingLevel setThinkingLevel registerProvider unregisterProvider"),
  ...lazily("pi/exec", "exec"),
  ...lazily("pi/providers", "registerVirtualModel unregisterVirtualModel"),
  ...lazily("pi/tool-renderers", "registerToolRenderer"),
  ...Object.fromEntries(["registerMarkdownTransformer", "registerMcpServer"].map(told)),
  // Both are about the servers that extensions have registered, and there are none.
  getMcpServers: () => [],
  unregisterMcpServer() {},

  registerCommand(name, { description, handler, getArgumentCompletions }) {
    registry.commands.set(name, { description, handler, getArgumentCompletions });
    if (getArgumentCompletions && about.mode === "tui") require("pi/editor/link").connect();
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
      sourceInfo: { path: path ?? "", source: command.source, scope: "user", origin: "top-level" },
    })),

  appendUsage: ({ provider, model, usage }) => void now("book", `${provider}/${model}`, usage),
  /** pi's settings as the extension's private folder and the project have them, and its own part of pinion's. */
  getSettings: () => ({
    ...require("packages/coding-agent").SettingsManager.create(about.cwd).getSettings(),
    ...now("setting", `plugins.${about.name}`),
  }),
  events: lazily("pi/bus", "on emit"),
};

module.exports = { api };

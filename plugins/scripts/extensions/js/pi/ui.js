// `ctx.ui`.
const { about, begin, show, unlessAborted } = require("host");
const { stubs, unsupported } = require("errors");

const NO_EDITORS = "pinion's editor takes no code of a plugin's.";

const components = () => require("pi/components");

async function ask(title, form, value, { signal, timeout } = {}) {
  const asking = begin("ask", { title: String(title), form, value, timeoutMs: timeout && Math.ceil(timeout) });
  return (await unlessAborted(asking, signal).catch(() => null)) ?? undefined;
}

const shows = (kind) => (text) => void show(kind, { text });

const ui = {
  select: (title, options, more) => ask(title, "select", options.map(String), more),
  confirm: async (title, message, more) => (await ask(title, "confirm", message, more)) === "yes",
  input: (title, placeholder, more) => ask(title, "input", placeholder, more),
  editor: (title, text) => ask(title, "editor", text),
  notify: (text, tone = "info") =>
    void show(["warning", "error"].includes(tone) ? tone : "info", { text: String(text) }),
  setStatus: (key, text) => void show("status", { key, text }),
  setTitle: shows("title"),
  setEditorText: shows("editorText"),
  setWorkingMessage: shows("workingMessage"),
  setHiddenThinkingLabel: shows("thinkingLabel"),
  setWorkingIndicator: (options) => void show("spinner", options ?? {}),
  setTheme(name) {
    if (typeof name !== "string") throw unsupported("ctx.ui.setTheme with an object");
    show("theme", { text: name });
    return about.mode === "tui" ? { success: true } : { success: false, error: "There is no terminal interface." };
  },
  get theme() {
    return require("pi/theme").theme;
  },
  setWidget: (key, content, options) => components().setWidget(key, content, options?.placement === "belowEditor"),
  setFooter: (factory) => components().setFooter(factory),
  setHeader: (factory) => components().setHeader(factory),
  custom: async (factory, options) => components().open(factory, options),
  /** Widgets have one form. */
  getToolsExpanded: () => false,
  // As with an event that never comes, the user is told and the extension goes on.
  onTerminalInput() {
    unsupported("ctx.ui.onTerminalInput", NO_EDITORS);
    return () => {};
  },
  ...stubs("ctx.ui", "setEditorComponent getEditorComponent addAutocompleteProvider", NO_EDITORS),
  ...stubs("ctx.ui", "getEditorText pasteToEditor getAllThemes getTheme setToolsExpanded setWorkingVisible"),
};

module.exports = { ui };

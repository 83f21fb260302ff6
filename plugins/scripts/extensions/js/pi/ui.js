// `ctx.ui`.
const { about, begin, show, unlessAborted } = require("host");
const { unsupported } = require("errors");
const { lazily } = require("node/lazy");

const THEMES = ["system", "dark", "light"];

const components = () => require("pi/components");

async function ask(title, form, value, { signal, timeout } = {}) {
  const asking = begin("ask", {
    title: String(title),
    form,
    value: value ?? "",
    timeoutMs: timeout && Math.ceil(timeout),
  });
  const answer = unlessAborted(asking, signal).catch(() => null);
  return (await require("pi/events").prompting(form, title, answer)) ?? undefined;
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
  custom: async (factory, options) => (about.mode === "tui" ? require("pi/surface").open(factory, options) : undefined),
  /** Widgets have one form. */
  getToolsExpanded: () => false,
  setToolsExpanded() {},
  // An indicator with no frames takes no room.
  setWorkingVisible: (isVisible) => void show("spinner", isVisible ? {} : { frames: [] }),
  /** Extensions draw in the terminal's own palette, whichever of pinion's themes is on. */
  getAllThemes: () => THEMES.map((name) => ({ name, path: undefined })),
  getTheme: (name) => (THEMES.includes(name) ? ui.theme : undefined),
  ...lazily("pi/editor", "setEditorComponent getEditorComponent onTerminalInput addAutocompleteProvider"),
  ...lazily("pi/editor", "getEditorText pasteToEditor"),
};

module.exports = { ui };

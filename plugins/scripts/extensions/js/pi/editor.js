// The parts of `ctx.ui` that see what the user types. They need the right `input`, and do nothing without it.
const { about, may, show } = require("host");
const { guarded } = require("errors");
const { link, connect, send } = require("pi/editor/link");

const listeners = new Set();
let factory;
let custom;

function isAllowed() {
  if (about.mode !== "tui" || !may("input")) return false;
  connect();
  return true;
}

const draw = () => send({ kind: "lines", lines: custom?.render(link.columns) });
const updateKeys = () => send({ kind: "takesKeys", isOn: Boolean(custom) || listeners.size > 0 });

link.onChange = () => {
  if (!custom) return;
  custom.draft = link.draft;
  draw();
};

function answer(data, sent) {
  if (data === "") return { kind: "consume" };
  const isText = /^\P{Cc}+$/u.test(data);
  if (custom) return custom.press(data, isText, link.columns);
  if (data === sent || !isText) return { kind: "pass" };
  return { kind: "consume", draft: { ...link.draft, before: link.draft.before + data } };
}

link.onKey = (name, text) => {
  const sent = require("pi/key-codes").encode(name, text);
  let data = sent;
  for (const listener of [...listeners]) {
    const result = guarded(listener, data);
    if (result?.consume) return { kind: "consume" };
    data = result?.data ?? data;
  }
  const given = answer(data, sent);
  if (custom) draw();
  if (given.draft) {
    link.draft = given.draft;
    guarded(require("pi/editor/suggestions").suggest, given.draft);
  }
  return given;
};

module.exports = {
  setEditorComponent(given) {
    if (!(given || custom) || !isAllowed()) return;
    guarded(() => custom?.dispose());
    [factory, custom] = [given, given && new (require("pi/editor/custom").Custom)(given)];
    if (custom) custom.draft = link.draft;
    require("pi/screen").drawers.add(draw);
    draw();
    updateKeys();
  },
  getEditorComponent: () => factory,
  onTerminalInput(listener) {
    if (!isAllowed()) return () => {};
    listeners.add(listener);
    updateKeys();
    return () => void (listeners.delete(listener) && updateKeys());
  },
  addAutocompleteProvider: (wrap) => void (isAllowed() && require("pi/editor/suggestions").addProvider(wrap)),
  getEditorText: () => (isAllowed() ? link.draft.before + link.draft.after : ""),
  pasteToEditor(text) {
    const { before, after } = isAllowed() ? link.draft : { before: "", after: "" };
    show("editorText", { text: before + text + after });
  },
};

// An extension's own editor. pinion's keeps the text, and gets the keys that this one has no use for.
const { getEditorTheme } = require("packages/coding-agent/look");
const { withCursor } = require("pi/drawing");
const { keybindings } = require("pi/key-codes");
const { tui } = require("pi/screen");
const { positionOf, textBefore } = require("pi/editor/suggestions");

class Custom {
  #editor;
  /** What a handler has made of the key that is being pressed. */
  #answer;

  constructor(factory) {
    const editor = factory(tui, getEditorTheme(), keybindings);
    const pass = () => {
      this.#answer = { kind: "pass" };
    };
    for (const handler of ["onEscape", "onCtrlD", "onPasteImage"]) editor[handler] ??= pass;
    for (const action of Object.keys(keybindings.getResolvedBindings())) {
      if (action.startsWith("app.")) editor.actionHandlers?.set(action, pass);
    }
    editor.onSubmit = (text) => {
      this.#answer = { kind: "submit", draft: { before: text, after: "" } };
    };
    this.#editor = Object.assign(editor, { focused: true });
  }

  get draft() {
    const text = this.#editor.getText();
    const { line, col } = this.#editor.getCursor?.() ?? {};
    const before = line === undefined ? text : textBefore(text.split("\n"), line, col);
    return { before, after: text.slice(before.length) };
  }

  set draft(draft) {
    const [lines, cursorLine, cursorCol] = positionOf(draft);
    if (this.#editor.getText() !== lines.join("\n")) this.#editor.setText(lines.join("\n"));
    // pi-tui's editor has no method that places the cursor.
    if (this.#editor.state?.lines?.[cursorLine] === lines[cursorLine])
      Object.assign(this.#editor.state, { cursorLine, cursorCol });
  }

  render(columns) {
    return this.#editor.render(columns).map(withCursor);
  }

  press(data, isText, columns) {
    const state = () => JSON.stringify([this.draft, isText || this.render(columns)]);
    const before = state();
    this.#answer = undefined;
    this.#editor.handleInput(data);
    return this.#answer ?? (isText || state() !== before ? { kind: "consume", draft: this.draft } : { kind: "pass" });
  }

  dispose() {
    this.#editor.dispose?.();
  }
}

module.exports = { Custom };

// The components for typing. They have the basic keys, and no history, undo or completion.
const { parseKey } = require("packages/tui/keys");
const { padded, sliceByColumn, visibleWidth, wrapTextWithAnsi } = require("packages/tui/text");

const [PASTE, PASTE_END] = ["\x1b[200~", "\x1b[201~"];

class Typing {
  focused = false;
  #before = "";
  #after = "";

  getText() {
    return this.#before + this.#after;
  }

  setText(text) {
    [this.#before, this.#after] = [text, ""];
  }

  insertTextAtCursor(text) {
    this.#before += text;
  }

  getCursor() {
    const lines = this.#before.split("\n");
    return { line: lines.length - 1, col: lines.at(-1).length };
  }

  invalidate() {}

  /** With the cursor drawn in it. */
  marked() {
    const [under = ""] = /^./u.exec(this.#after) ?? [];
    return `${this.#before}\x1b[7m${under || " "}\x1b[27m${this.#after.slice(under.length)}`;
  }

  edit(data) {
    const back = {
      left: /.$/su,
      home: /.*$/,
      "ctrl+a": /.*$/,
      backspace: /.$/su,
      "ctrl+u": /.*$/,
      "ctrl+w": /\S*\s*$/,
    };
    const ahead = { right: /^./su, end: /^.*/, "ctrl+e": /^.*/, delete: /^./su, "ctrl+k": /^.*/ };
    const key = parseKey(data);
    const deletes = ["backspace", "delete", "ctrl+u", "ctrl+w", "ctrl+k"].includes(key);
    const [behind, before] = [back[key]?.exec(this.#before)?.[0] ?? "", ahead[key]?.exec(this.#after)?.[0] ?? ""];
    this.#before = this.#before.slice(0, this.#before.length - behind.length) + (deletes ? "" : before);
    this.#after = (deletes ? "" : behind) + this.#after.slice(before.length);
    if (data.startsWith(PASTE)) this.insertTextAtCursor(data.slice(PASTE.length, -PASTE_END.length));
    else if (!/\p{Cc}/u.test(data)) this.insertTextAtCursor(data);
  }
}

class Input extends Typing {
  constructor({ prompt = "> " } = {}) {
    super();
    this.prompt = prompt;
  }

  getValue() {
    return this.getText();
  }

  setValue(value) {
    this.setText(value);
  }

  insertTextAtCursor(text) {
    super.insertTextAtCursor(text.replace(/[\r\n]/g, ""));
  }

  handleInput(data) {
    if (parseKey(data) === "enter") this.onSubmit?.(this.getValue());
    else if (parseKey(data) === "escape") this.onEscape?.();
    else this.edit(data);
  }

  render(width) {
    const [room, cursor] = [
      width - visibleWidth(this.prompt),
      visibleWidth(this.getText().slice(0, this.getCursor().col)),
    ];
    return [padded(this.prompt + sliceByColumn(this.marked(), Math.max(0, cursor + 1 - room), room), width)];
  }
}

class Editor extends Typing {
  constructor(_, theme) {
    super();
    this.borderColor = theme?.borderColor ?? String;
  }

  getExpandedText() {
    return this.getText();
  }

  getLines() {
    return this.getText().split("\n");
  }

  handleInput(data) {
    const [key, text] = [parseKey(data), this.getText()];
    if (key === "shift+enter" || key === "ctrl+j") this.insertTextAtCursor("\n");
    else if (key !== "enter") this.edit(data);
    else if (!this.disableSubmit) {
      this.setText("");
      this.onSubmit?.(text.trim());
    }
    if (this.getText() !== text) this.onChange?.(this.getText());
  }

  render(width) {
    const rule = this.borderColor("─".repeat(width));
    return [rule, ...wrapTextWithAnsi(this.marked(), width), rule];
  }
}

module.exports = { Input, Editor };

// Components that ask the user for a choice or a text, for `ctx.ui.custom`.
const { theme } = require("pi/theme");
const { getEditorTheme, getSelectListTheme } = require("packages/coding-agent/look");
const tui = require("packages/tui");

const VISIBLE_CHOICES = 12;

/** A title above a field, which gets the keys. */
class Dialog extends tui.Container {
  #timer;

  constructor(title, field, onCancel, { description, timeout } = {}) {
    super();
    Object.assign(this, { field, onCancel });
    this.addChild(new tui.Text(theme.fg("accent", title), 1, 0));
    if (description) this.addChild(new tui.Text(theme.fg("muted", description), 1, 0));
    this.addChild(field);
    if (timeout) this.#timer = setTimeout(onCancel, timeout);
  }

  get focused() {
    return Boolean(this.field.focused);
  }

  set focused(isFocused) {
    this.field.focused = isFocused;
  }

  handleInput(data) {
    if (tui.getKeybindings().matches(data, "tui.select.cancel")) this.onCancel();
    else this.field.handleInput(data);
  }

  dispose() {
    clearTimeout(this.#timer);
  }
}

/** A choice is its value and its label. */
class Selector extends Dialog {
  constructor(title, choices, current, onSelect, onCancel, options) {
    const items = choices.map(([value, label = value]) => ({ value, label }));
    const list = new tui.SelectList(items, VISIBLE_CHOICES, getSelectListTheme());
    super(title, list, onCancel, options);
    list.setSelectedIndex(items.findIndex(({ value }) => value === current));
    list.onSelect = ({ value }) => onSelect(value);
  }

  getSelectList() {
    return this.field;
  }
}

const plain = (values) => values.map((value) => [value]);

class ExtensionSelectorComponent extends Selector {
  constructor(title, choices, onSelect, onCancel, options) {
    super(title, plain(choices), undefined, onSelect, onCancel, options);
  }
}

class ThinkingSelectorComponent extends Selector {
  constructor(current, levels, onSelect, onCancel) {
    super("Thinking level", plain(levels), current, onSelect, onCancel);
  }
}

class UserMessageSelectorComponent extends Selector {
  constructor(messages, onSelect, onCancel, current = messages.at(-1)?.id) {
    const choices = messages.map(({ id, text }) => [id, text.replace(/\s+/g, " ")]);
    super("Choose a message", choices, current, onSelect, onCancel);
  }

  getMessageList() {
    return this.field;
  }
}

class ExtensionInputComponent extends Dialog {
  constructor(title, _, onSubmit, onCancel, options) {
    super(title, Object.assign(new tui.Input(), { onSubmit }), onCancel, options);
    this.field.setValue(options?.initialValue ?? "");
  }
}

class ExtensionEditorComponent extends Dialog {
  constructor(screen, _, title, text, onSubmit, onCancel, options) {
    super(title, Object.assign(new tui.Editor(screen, getEditorTheme(), options), { onSubmit }), onCancel, options);
    this.field.setText(text ?? "");
  }
}

module.exports = {
  ExtensionSelectorComponent,
  ThinkingSelectorComponent,
  UserMessageSelectorComponent,
  ExtensionInputComponent,
  ExtensionEditorComponent,
};

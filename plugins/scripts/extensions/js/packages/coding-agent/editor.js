// `CustomEditor`: pi-tui's editor, which hands the keys of the application's actions to their handlers.
const { Editor } = require("packages/tui");

class CustomEditor extends Editor {
  actionHandlers = new Map();

  constructor(tui, theme, keybindings, options) {
    super(tui, theme, options);
    this.keybindings = keybindings;
    this.embedWorkingStatus = options?.embedWorkingStatus ?? false;
  }

  onAction(action, handler) {
    this.actionHandlers.set(action, handler);
  }

  /** pinion draws its working indicator above the editor, so the border has none. */
  setWorkingStatusIndicator() {}

  handleInput(data) {
    if (this.onExtensionShortcut?.(data)) return;
    const own = {
      "app.interrupt": this.onEscape,
      "app.exit": this.onCtrlD,
      "app.clipboard.pasteImage": this.onPasteImage,
    };
    // Escape first closes the suggestions, and Ctrl+D deletes while there is text.
    const isForEditor = { "app.interrupt": this.isShowingAutocomplete(), "app.exit": this.getText() !== "" };
    const applies = ([action, handler]) => handler && !isForEditor[action] && this.keybindings.matches(data, action);
    const [, handler] = [...Object.entries(own), ...this.actionHandlers].find(applies) ?? [];
    if (handler) handler();
    else super.handleInput(data);
  }
}

module.exports = { CustomEditor };

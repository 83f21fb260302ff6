// The components and themes of pi-coding-agent.
const { theme, tint } = require("pi/theme");
const { hints } = require("pi/drawing");
const { Container, Text, CancellableLoader } = require("packages/tui/layout");

class DynamicBorder {
  constructor(colour = tint("border")) {
    this.colour = colour;
  }

  invalidate() {}

  render(width) {
    return [this.colour("─".repeat(Math.max(1, width)))];
  }
}

/** pinion's frame is its border. */
class BorderedLoader extends Container {
  constructor(tui, _, message, { cancellable = true } = {}) {
    super();
    const loader = new CancellableLoader(tui, tint("accent"), tint("muted"), message);
    loader.onAbort = () => this.onAbort?.();
    this.children = cancellable ? [loader, new Text(hints.keyHint("tui.select.cancel", "cancels"), 1, 0)] : [loader];
    this.signal = loader.signal;
    this.handleInput = (data) => cancellable && loader.handleInput(data);
    this.dispose = () => loader.stop();
  }
}

const [accent, muted] = [tint("accent"), tint("muted")];

module.exports = {
  ...hints,
  DynamicBorder,
  BorderedLoader,
  rawKeyHint: (key, description) => muted(`${key} ${description}`),
  formatReadLineRange(offset, limit) {
    if (offset === undefined && limit === undefined) return "";
    return `:${offset ?? 1}${limit === undefined ? "" : `-${(offset ?? 1) + limit - 1}`}`;
  },
  getMarkdownTheme: () => ({
    ...theme,
    heading: tint("mdHeading"),
    code: tint("mdCode"),
    codeBlock: tint("mdCodeBlock"),
    listBullet: tint("mdListBullet"),
    quote: muted,
  }),
  getSelectListTheme: () => ({
    selectedPrefix: accent,
    selectedText: accent,
    description: muted,
    scrollInfo: muted,
    noMatch: muted,
  }),
  getSettingsListTheme: () => ({
    label: (text, isSelected) => (isSelected ? accent(text) : text),
    value: (text, isSelected) => (isSelected ? accent : muted)(text),
    description: muted,
    cursor: accent("→ "),
    hint: muted,
  }),
};

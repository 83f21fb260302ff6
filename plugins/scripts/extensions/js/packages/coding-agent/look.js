// The themes of pi-tui's components, and hints for keys.
const { theme, tint } = require("pi/theme");

const [accent, muted] = [tint("accent"), tint("muted")];

const keyText = (action) => require("pi/key-codes").keybindings.getKeys(action).join("/");
const rawKeyHint = (key, description) => theme.fg("dim", key) + muted(` ${description}`);

function getMarkdownTheme() {
  const parts = "Heading Link LinkUrl Code CodeBlock CodeBlockBorder Quote QuoteBorder Hr ListBullet".split(" ");
  const { bold, italic, underline, strikethrough } = theme;
  return {
    ...Object.fromEntries(parts.map((part) => [part[0].toLowerCase() + part.slice(1), tint(`md${part}`)])),
    ...{ bold, italic, underline, strikethrough },
    highlightCode: (code, language) => require("packages/coding-agent/highlight").highlightCode(code, language),
  };
}

const getSelectListTheme = () => ({
  selectedPrefix: accent,
  selectedText: accent,
  description: muted,
  scrollInfo: muted,
  noMatch: muted,
});

module.exports = {
  keyText,
  rawKeyHint,
  keyHint: (action, description) => rawKeyHint(keyText(action), description),
  /** The theme is the terminal's own palette, and needs no setting up. */
  initTheme() {},
  getMarkdownTheme,
  getSelectListTheme,
  getEditorTheme: () => ({ borderColor: tint("borderMuted"), selectList: getSelectListTheme() }),
  getSettingsListTheme: () => ({
    label: (text, isSelected) => (isSelected ? accent(text) : text),
    value: (text, isSelected) => (isSelected ? accent : muted)(text),
    description: muted,
    cursor: accent("→ "),
    hint: muted,
  }),
};

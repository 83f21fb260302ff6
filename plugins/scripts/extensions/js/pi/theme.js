// `Theme`, and the one that extensions get. That has the terminal's own palette, so it suits any background.
const PALETTE = {
  1: "error toolDiffRemoved",
  2: "success toolDiffAdded bashMode syntaxString mdCodeBlock",
  3: "warning mdHeading syntaxFunction",
  4: "border mdLink syntaxKeyword thinkingMinimal thinkingLow thinkingMedium",
  5: "customMessageLabel syntaxNumber thinkingHigh thinkingXhigh thinkingMax",
  6: "accent borderAccent mdCode mdListBullet syntaxType",
  8: `muted dim borderMuted thinkingText thinkingOff toolOutput toolDiffContext mdLinkUrl mdQuote mdQuoteBorder mdHr
    mdCodeBlockBorder syntaxComment scrollbarTrack`,
  "": `text toolTitle userMessageText customMessageText searchMatchText scrollbarThumb syntaxVariable syntaxOperator
    syntaxPunctuation`,
};
const BACKGROUNDS = "selectedBg searchMatchBg userMessageBg customMessageBg toolPendingBg toolSuccessBg toolErrorBg";
const [FOREGROUND, BACKGROUND] = [30, 40];
/** What stands for the terminal's own text and background where a number is needed. */
const [WHITE, BLACK] = [7, 0];

const tui = () => require("packages/tui");
const styled = (on, off) => (text) => `\x1b[${on}m${text}\x1b[${off}m`;

/** A colour is an index of the palette, a text such as `#rrggbb`, or empty for the terminal's own. */
function codeOf(colour = "", layer = FOREGROUND) {
  if (colour === "") return `\x1b[${layer + 9}m`;
  if (colour < 16) return `\x1b[${layer + (colour % 8) + (colour < 8 ? 0 : 60)}m`;
  return tui()[layer === FOREGROUND ? "foregroundAnsi" : "backgroundAnsi"](tui().parseColor(colour), "truecolor");
}

/** Its functions are fields, since extensions pass them on by themselves. */
class Theme {
  #foregrounds;
  #backgrounds;

  constructor(foregrounds, backgrounds, mode, { name, sourcePath, sourceInfo, appearance = "dark" } = {}) {
    [this.#foregrounds, this.#backgrounds] = [foregrounds, backgrounds];
    Object.assign(this, { name, sourcePath, sourceInfo, appearance, getColorMode: () => mode });
  }

  get colors() {
    const parsed = (colours, usual) =>
      Object.entries(colours).map(([name, colour]) => [name, tui().parseColor(colour === "" ? usual : colour)]);
    return Object.fromEntries([...parsed(this.#foregrounds, WHITE), ...parsed(this.#backgrounds, BLACK)]);
  }

  getFgAnsi = (name) => codeOf(this.#foregrounds[name], FOREGROUND);
  getBgAnsi = (name) => codeOf(this.#backgrounds[name], BACKGROUND);
  fg = (name, text) => `${this.getFgAnsi(name)}${text}\x1b[39m`;
  bg = (name, text) => {
    if (this.#backgrounds[name] !== "") return `${this.getBgAnsi(name)}${text}\x1b[49m`;
    // A selection has to show even without a colour.
    return name === "selectedBg" ? this.inverse(text) : text;
  };

  style = (text, { fg, bg, ...attributes }) => {
    const [named, given] = ["string", "object"].map(
      (type) => (colour) => (typeof colour === type ? colour : undefined),
    );
    const inner = tui().styleText(text, { ...attributes, fg: given(fg), bg: given(bg) }, this.getColorMode());
    const tinted = named(fg) ? this.fg(fg, inner) : inner;
    return named(bg) ? this.bg(bg, tinted) : tinted;
  };

  bold = styled(1, 22);
  italic = styled(3, 23);
  underline = styled(4, 24);
  inverse = styled(7, 27);
  strikethrough = styled(9, 29);
  getBashModeBorderColor = () => (text) => this.fg("bashMode", text);
  getThinkingBorderColor = (level) => (text) =>
    this.fg(`thinking${level?.replace(/./, (it) => it.toUpperCase())}`, text);
}

const coloured = ([index, names]) => names.split(/\s+/).map((name) => [name, index && Number(index)]);
const colours = (table) => Object.fromEntries(Object.entries(table).flatMap(coloured));
const theme = new Theme(colours(PALETTE), colours({ "": BACKGROUNDS }), "truecolor", { name: "system" });

module.exports = { Theme, theme, tint: (name) => (text) => theme.fg(name, text) };

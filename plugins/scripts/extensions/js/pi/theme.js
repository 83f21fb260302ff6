// pi's names for colours, in the terminal's own palette. So they suit a light background as well as a dark one.
const COLOURS = {
  31: "error toolDiffRemoved",
  32: "success toolDiffAdded bashMode syntaxString mdCodeBlock",
  33: "warning mdHeading syntaxFunction",
  34: "border mdLink syntaxKeyword",
  35: "customMessageLabel syntaxNumber",
  36: "accent borderAccent mdCode mdListBullet syntaxType",
  90: "muted dim borderMuted thinkingText toolOutput toolDiffContext mdLinkUrl mdQuote mdQuoteBorder mdHr syntaxComment",
};
const codes = new Map(Object.entries(COLOURS).flatMap(([code, names]) => names.split(" ").map((name) => [name, code])));

const styled = (on, off) => (text) => `\x1b[${on}m${text}\x1b[${off}m`;
const getFgAnsi = (name) => `\x1b[${codes.get(name) ?? 39}m`;
const fg = (name, text) => `${getFgAnsi(name)}${text}\x1b[39m`;

const theme = {
  name: "system",
  fg,
  getFgAnsi,
  bg: (name, text) => (name === "selectedBg" ? styled(7, 27)(text) : text),
  getBgAnsi: () => "\x1b[49m",
  getColorMode: () => "256color",
  bold: styled(1, 22),
  italic: styled(3, 23),
  underline: styled(4, 24),
  inverse: styled(7, 27),
  strikethrough: styled(9, 29),
  getThinkingBorderColor: () => (text) => fg("border", text),
  getBashModeBorderColor: () => (text) => fg("bashMode", text),
};

module.exports = { theme, tint: (name) => (text) => fg(name, text) };

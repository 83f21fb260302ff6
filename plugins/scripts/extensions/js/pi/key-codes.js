// pinion names a key, and a component expects the bytes that a terminal would send.
const ESC = "\x1b";
/** By their bit in a sequence's number. */
const MODIFIERS = ["shift", "alt", "ctrl", "super"];
const CHARACTERS = { enter: "\r", tab: "\t", escape: ESC, space: " ", backspace: "\x7f" };
const LETTERED = { up: "A", down: "B", right: "C", left: "D", home: "H", end: "F" };
const NUMBERED = { insert: 2, delete: 3, pageup: 5, pagedown: 6 };
const FUNCTION_KEYS = "OP OQ OR OS [15~ [17~ [18~ [19~ [20~ [21~ [23~ [24~".split(" ");
const ALIASES = { esc: "escape", return: "enter" };

/** `text` is what the key types, if anything. */
function encode(name, text) {
  const [, modifiers, key] = /^((?:\w+\+)*)(.+)$/s.exec(name.toLowerCase());
  const bits = MODIFIERS.reduce((sum, modifier, bit) => sum | (modifiers.includes(modifier) << bit), 0);
  if (text && bits < 2) return text;
  const [base, held] = [ALIASES[key] ?? key, bits ? `;${bits + 1}` : ""];
  if (base in LETTERED) return `${ESC}[${bits ? 1 : ""}${held}${LETTERED[base]}`;
  if (base in NUMBERED) return `${ESC}[${NUMBERED[base]}${held}~`;
  if (/^f\d+$/.test(base)) return ESC + (FUNCTION_KEYS[base.slice(1) - 1] ?? "[~");
  const character = CHARACTERS[base] ?? base;
  // The control codes of h, i, j and m also mean Backspace, Tab and Enter.
  if (bits === 4 && /^[a-gk-ln-z]$/.test(base)) return String.fromCharCode(base.charCodeAt(0) - 96);
  if (bits === 1 && base === "tab") return `${ESC}[Z`;
  return bits ? `${ESC}[${character.codePointAt(0)}${held}u` : character;
}

module.exports = {
  encode,
  /** pi-tui's `KeybindingsManager`, which also knows the `app.*` actions. */
  get keybindings() {
    return require("packages/tui").getKeybindings();
  },
};

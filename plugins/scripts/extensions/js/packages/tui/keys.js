// pinion names a key, and a component expects the bytes that a terminal would send. This goes both ways.
const ESC = "\x1b";
/** By their bit in a sequence's number. */
const MODIFIERS = ["shift", "alt", "ctrl", "super"];
const CHARACTERS = { enter: "\r", tab: "\t", escape: ESC, space: " ", backspace: "\x7f" };
const LETTERED = { up: "A", down: "B", right: "C", left: "D", home: "H", end: "F", f1: "P", f2: "Q", f4: "S" };
const NUMBERED = {
  insert: 2,
  delete: 3,
  pageUp: 5,
  pageDown: 6,
  f3: 13,
  f5: 15,
  f6: 17,
  f7: 18,
  f8: 19,
  f9: 20,
  f10: 21,
  f11: 23,
  f12: 24,
};
const ALIASES = { esc: "escape", return: "enter", pageup: "pageUp", pagedown: "pageDown" };
const BINDINGS = {
  "tui.select.up": ["up"],
  "tui.select.down": ["down"],
  "tui.select.pageUp": ["pageUp"],
  "tui.select.pageDown": ["pageDown"],
  "tui.select.confirm": ["enter"],
  "tui.select.cancel": ["escape"],
  "tui.input.submit": ["enter"],
  "tui.input.newLine": ["shift+enter", "ctrl+j"],
  "tui.input.tab": ["tab"],
  "tui.editor.cursorUp": ["up"],
  "tui.editor.cursorDown": ["down"],
  "tui.editor.cursorLeft": ["left"],
  "tui.editor.cursorRight": ["right"],
  "tui.editor.deleteCharBackward": ["backspace"],
  "app.interrupt": ["escape"],
  "app.tools.expand": ["ctrl+o"],
};

const nameIn = (table, value) => Object.keys(table).find((name) => String(table[name]) === value);
const named = (bits, base) => base && [...MODIFIERS.filter((_, bit) => bits & (1 << bit)), base].join("+");

function split(name) {
  const [, held, base] = /^((?:\w+\+)*)(.+)$/s.exec(name.toLowerCase());
  const bits = MODIFIERS.reduce((sum, modifier, bit) => sum | (held.includes(modifier) << bit), 0);
  return [bits, ALIASES[base] ?? base];
}

function encode(name, text) {
  const [bits, base] = split(name);
  if (text && bits < 2) return text;
  const held = bits ? `;${bits + 1}` : "";
  if (base in LETTERED) return `${ESC}[${bits ? 1 : ""}${held}${LETTERED[base]}`;
  if (base in NUMBERED) return `${ESC}[${NUMBERED[base]}${held}~`;
  const character = CHARACTERS[base] ?? base;
  if (bits === 4 && /^[a-hj-ln-z]$/.test(base)) return String.fromCharCode(base.charCodeAt(0) - 96);
  if (bits === 1 && base === "tab") return `${ESC}[Z`;
  return bits ? `${ESC}[${character.codePointAt(0)}${held}u` : character;
}

function parseKey(data) {
  const [, number, held = 1, ending] =
    (data.startsWith(ESC) && /^\[(\d*)(?:;(\d+))?([A-Zu~])$/.exec(data.slice(1))) || [];
  if (ending === "Z") return "shift+tab";
  if (ending === "u")
    return named(held - 1, nameIn(CHARACTERS, String.fromCodePoint(number)) ?? String.fromCodePoint(number));
  if (ending) return named(held - 1, ending === "~" ? nameIn(NUMBERED, number) : nameIn(LETTERED, ending));
  if (nameIn(CHARACTERS, data) || [...data].length !== 1) return nameIn(CHARACTERS, data);
  if (data < " ") return `ctrl+${String.fromCharCode(data.charCodeAt(0) + 96)}`;
  return /[A-Z]/.test(data) ? `shift+${data.toLowerCase()}` : data;
}

const matchesKey = (data, name) => parseKey(data) === named(...split(name));

const PUNCTUATION = {
  slash: "/",
  backslash: "\\",
  comma: ",",
  period: ".",
  hyphen: "-",
  equals: "=",
  backtick: "`",
  question: "?",
};
/** `Key.up` is a name, and `Key.ctrlShift("a")` makes one. */
const Key = new Proxy(PUNCTUATION, {
  get(_, name) {
    const held = String(name)
      .toLowerCase()
      .match(/ctrl|shift|alt|super/g);
    return held ? (base) => [...held, base].join("+") : (PUNCTUATION[name] ?? name);
  },
});

const keybindings = {
  getKeys: (action) => BINDINGS[action] ?? [],
  matches: (data, action) => keybindings.getKeys(action).some((name) => matchesKey(data, name)),
};

module.exports = {
  Key,
  encode,
  parseKey,
  matchesKey,
  keybindings,
  getKeybindings: () => keybindings,
  isKeyRelease: () => false,
  isKeyRepeat: () => false,
  decodePrintableKey: (data) => (/^\P{Cc}$/u.test(data) ? data : undefined),
};

// `Intl.Collator`, in the order of English: letters decide first, then accents, then case.
const PUNCTUATION = "\t\n\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$";
const LEVELS = { base: [0], accent: [0, 1], case: [0, 2], variant: [0, 1, 2] };
const NUMBER_DIGITS = 30;

const rank = (mark) => String.fromCharCode(1 + PUNCTUATION.indexOf(mark));

/** For each level, a text that sorts as it should by its code units. */
function keysOf(text, { numeric, ignorePunctuation }) {
  const marked = /^[ -~]*$/.test(text) ? text : text.normalize("NFD");
  const plain = marked.replace(/[\u0300-\u036f]/g, "");
  const letters = plain.toLowerCase().replace(/[\t\n\r -/:-@[-`{-~]/g, ignorePunctuation ? "" : rank);
  const primary = numeric ? letters.replace(/\d+/g, (digits) => digits.padStart(NUMBER_DIGITS, "0")) : letters;
  const accents = marked.replace(/\P{M}/gu, " ");
  return [
    primary,
    plain === marked ? "" : accents,
    plain
      .replace(/\P{Lu}/gu, "0")
      .replace(/\p{Lu}/gu, "1")
      .replace(/0+$/, ""),
  ];
}

class Collator {
  constructor(_, options = {}) {
    const levels = LEVELS[options.sensitivity ?? "variant"];
    this.compare = (one, other) => {
      const [ours, theirs] = [keysOf(String(one), options), keysOf(String(other), options)];
      const level = levels.find((at) => ours[at] !== theirs[at]);
      return level === undefined ? 0 : ours[level] < theirs[level] ? -1 : 1;
    };
    this.resolvedOptions = () => ({ locale: "en-US", sensitivity: "variant", numeric: false, ...options });
  }
}

module.exports = { Collator };

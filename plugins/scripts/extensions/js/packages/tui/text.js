// Measures, cuts and wraps text that holds codes for colour and style.
const { now } = require("host");

const [ESC, BEL] = ["\x1b", "\x07"];
const CODE = new RegExp(`(${ESC}\\[[0-9;:?]*[A-Za-z]|${ESC}[\\]_][^${BEL}${ESC}]*(?:${BEL}|${ESC}\\\\))`, "g");
const RESET = `${ESC}[0m`;

const isAscii = (text) => /^[ -~]*$/.test(text);
const stripAnsi = (text) => text.replace(CODE, "");
const untabbed = (text) => text.replaceAll("\t", "   ");

function visibleWidth(text) {
  const plain = untabbed(stripAnsi(text));
  return isAscii(plain) ? plain.length : now("width", plain);
}

/** Each character with its width, and each code with none. */
const cells = (text) =>
  untabbed(text)
    .split(CODE)
    .flatMap((part, index) => {
      if (index % 2 === 1) return [[part, 0]];
      return isAscii(part) ? Array.from(part, (letter) => [letter, 1]) : now("graphemes", part);
    });

function sliceByColumn(text, start, length) {
  let [column, kept] = [0, ""];
  for (const [cell, width] of cells(text)) {
    if (column + width > start + length) break;
    if (width === 0 || column >= start) kept += cell;
    column += width;
  }
  return kept;
}

const padded = (text, width) => text + " ".repeat(Math.max(0, width - visibleWidth(text)));

function truncateToWidth(text, width, ellipsis = "...", pads = false) {
  const room = width - visibleWidth(ellipsis);
  const cut = () =>
    room > 0
      ? sliceByColumn(text, 0, room) + (text.includes(ESC) ? RESET : "") + ellipsis
      : sliceByColumn(ellipsis, 0, width);
  const fitting = visibleWidth(text) > width ? cut() : text;
  return pads ? padded(fitting, width) : fitting;
}

function wrapLine(line, width) {
  if (visibleWidth(line) <= width) return [untabbed(line)];
  const rows = [];
  let [row, used] = [[], 0];
  for (const cell of cells(line)) {
    if (used + cell[1] > width && used > 0) {
      const blank = cell[0] === " " ? -1 : row.findLastIndex(([text]) => text === " ");
      const rest = blank > 0 ? row.splice(blank).slice(1) : [];
      rows.push(row);
      [row, used] = [rest, rest.reduce((sum, [, cellWidth]) => sum + cellWidth, 0)];
      if (cell[0] === " ") continue;
    }
    row.push(cell);
    used += cell[1];
  }
  return [...rows, row].map((all) => all.map(([text]) => text).join(""));
}

/** Each line begins with the styles that the one before has left on. */
function wrapTextWithAnsi(text, width) {
  const styles = new Set();
  return text
    .split(/\r?\n/)
    .flatMap((line) => wrapLine(line, Math.max(1, width)))
    .map((row) => {
      const styled = [...styles].join("") + row;
      for (const code of row.match(CODE) ?? []) {
        styles.delete(code);
        if (code === RESET) styles.clear();
        else if (code.endsWith("m")) styles.add(code);
      }
      return styled;
    });
}

module.exports = { visibleWidth, truncateToWidth, wrapTextWithAnsi, sliceByColumn, stripAnsi, padded };

import type { ComponentChild } from "preact";
import { ESCAPES } from "./format";

const COLOURS = ["muted", "red", "green", "yellow", "blue", "magenta", "cyan", ""];
const EFFECTS: Record<number, string> = { 1: "bold", 2: "dim", 3: "italic", 4: "underline", 7: "inverse" };
const ENDINGS: Record<number, number[]> = { 22: [1, 2], 23: [3], 24: [4], 27: [7], 39: [30] };

/** Applies one sequence. `style` has each effect under its code, and the colour under 30. */
function restyle(style: Map<number, string>, parameters: string) {
  const codes = parameters.split(";").map(Number);
  for (let code = codes.shift(); code !== undefined; code = codes.shift()) {
    if (code === 0) style.clear();
    // Exact colours are left out, since they would be unreadable in one of the two themes.
    else if (code === 38 || code === 48) codes.splice(0, codes[0] === 5 ? 2 : 4);
    else if ((code >= 30 && code <= 37) || (code >= 90 && code <= 97)) style.set(30, COLOURS[code % 10] ?? "");
    else if (code in EFFECTS) style.set(code, EFFECTS[code] ?? "");
    else for (const ended of ENDINGS[code] ?? []) style.delete(ended);
  }
}

/** Shows a terminal's text with its colours. Every other escape sequence is dropped. */
export function Ansi({ text }: { text: string }) {
  const [runs, style] = [[] as ComponentChild[], new Map<number, string>()];
  let start = 0;
  const addUpTo = (end: number) => {
    const [run, names] = [text.slice(start, end), [...style.values()].filter(Boolean)];
    if (run) runs.push(names.length > 0 ? <span class={names.map((it) => `ansi-${it}`).join(" ")}>{run}</span> : run);
  };
  for (const match of text.matchAll(ESCAPES)) {
    addUpTo(match.index);
    start = match.index + match[0].length;
    if (match[2] === "m") restyle(style, match[1] ?? "");
  }
  addUpTo(text.length);
  return <>{runs}</>;
}

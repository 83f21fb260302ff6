import type { Summary } from "../api/types";

// biome-ignore lint/suspicious/noControlCharactersInRegex: These are the escape sequences of a terminal.
export const ESCAPES = /\x1b(?:\[([0-?]*)[ -/]*([@-~])|[\]P_^][^\x07\x1b]*(?:\x07|\x1b\\)?|[ -/]*[0-~])/g;
const HIDDEN = /[^\P{Cc}\n\t]|[\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

export function plain(text: string): string {
  return text.replace(ESCAPES, "");
}

/** Spells out the characters that could hide or reorder a part of the text. */
export function revealed(text: string): string {
  return text.replace(HIDDEN, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

export function oneLine(text: string, most = 200): string {
  const line = plain(text.slice(0, most * 4))
    .replace(/\s+/g, " ")
    .trim();
  return line.length > most ? `${line.slice(0, most)}…` : line;
}

export function titleOf(session: Summary | undefined): string {
  return oneLine(session?.title ?? "") || "New session";
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function dollars(cost: number): string {
  return cost > 0 && cost < 0.005 ? "<$0.01" : `$${cost.toFixed(2)}`;
}

export function compact(count: number): string {
  return count.toLocaleString("en", { notation: "compact" });
}

export function duration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  return seconds < 60 ? `${seconds} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

export function ago(time: number, now = Date.now()): string {
  const minutes = Math.floor((now - time) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return new Date(time).toLocaleDateString("en", { month: "short", day: "numeric" });
}

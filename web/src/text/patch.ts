export interface DiffLine {
  kind: "added" | "removed" | "same" | "hunk";
  text: string;
  /** The number in the new file, or in the old one for a line that was removed. */
  number: number;
}

/** Reads the hunks of a unified diff. Their counts tell a file's header from a removed line that looks like one. */
export function parsePatch(patch: string): DiffLine[] {
  const lines: DiffLine[] = [];
  let [before, after, left] = [0, 0, 0];
  for (const line of patch.split(/\r?\n/)) {
    const hunk = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(line);
    const text = line.slice(1);
    if (hunk) {
      [before, after, left] = [Number(hunk[1]), Number(hunk[3]), Number(hunk[2] ?? 1) + Number(hunk[4] ?? 1)];
      if (lines.length > 0) lines.push({ kind: "hunk", text: "", number: after });
    } else if (left > 0 && line.startsWith("+")) {
      lines.push({ kind: "added", text, number: after++ });
      left--;
    } else if (left > 0 && line.startsWith("-")) {
      lines.push({ kind: "removed", text, number: before++ });
      left--;
    } else if (left > 0 && line.startsWith(" ")) {
      lines.push({ kind: "same", text, number: after++ });
      before++;
      left -= 2;
    }
  }
  return lines;
}

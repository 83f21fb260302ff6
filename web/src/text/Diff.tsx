import type { ComponentChild } from "preact";
import { useMemo, useState } from "preact/hooks";
import { counted, revealed } from "./format";
import { highlight, languageOf } from "./highlight";
import type { DiffLine } from "./patch";

const MORE_LINES = 500;
const MAX_COLOURED_CHARS = 400;
const MAX_LINE_CHARS = 5000;
const SIGNS = { added: "+", removed: "−", same: "", hunk: "" };

function LineText({ line, path }: { line: DiffLine; path: string }) {
  return useMemo(() => {
    const text = revealed(line.text.slice(0, MAX_LINE_CHARS)) + (line.text.length > MAX_LINE_CHARS ? "…" : "");
    return (
      <>
        <span class="diff-number">{line.number}</span>
        <span class="diff-sign">{SIGNS[line.kind]}</span>
        <code>{text.length > MAX_COLOURED_CHARS ? text : highlight(text, languageOf(path))}</code>
      </>
    );
  }, [line, path]);
}

interface Props {
  lines: DiffLine[];
  path: string;
  /** How many lines show at first. */
  folded: number;
  /** Puts a line's text in its row. */
  row?(line: DiffLine, text: ComponentChild, index: number): ComponentChild;
}

export function Diff({ lines, path, folded, row }: Props) {
  const [shown, setShown] = useState(folded);
  const rowOf = (line: DiffLine, index: number) => {
    if (line.kind === "hunk") return <div class="diff-gap">⋯</div>;
    const text = <LineText line={line} path={path} />;
    return row ? row(line, text, index) : <div class={`diff-line ${line.kind}`}>{text}</div>;
  };
  return (
    <div class="diff">
      {lines.slice(0, shown).map(rowOf)}
      {lines.length > shown && (
        <button type="button" class="more" aria-expanded="false" onClick={() => setShown(shown + MORE_LINES)}>
          Show {counted(Math.min(lines.length - shown, MORE_LINES), "more line")}
        </button>
      )}
    </div>
  );
}

export function DiffTally({ lines }: { lines: DiffLine[] }) {
  const count = (kind: DiffLine["kind"]) => lines.filter((line) => line.kind === kind).length;
  return (
    <span class="tally">
      <span class="ansi-green">+{count("added")}</span> <span class="ansi-red">−{count("removed")}</span>
    </span>
  );
}

import { useMemo } from "preact/hooks";
import { CopyButton } from "../ui/CopyButton";
import { highlight } from "./highlight";

/** How much is coloured. Code that still grows is coloured again for each frame, so it gets less. */
const COLOURED_CHARS = { growing: 3000, finished: 30_000 };
const PIECE_CHARS = 4000;

/** Cuts text at line ends. The browser lays out again only the piece that has changed. */
function piecesOf(text: string, firstChars: number): string[] {
  const pieces = [];
  for (let start = 0, size = firstChars; start < text.length; size = PIECE_CHARS) {
    const end = text.indexOf("\n", start + size) + 1 || text.length;
    pieces.push(text.slice(start, end));
    start = end;
  }
  return pieces;
}

export function Code({ text, language, isGrowing }: { text: string; language: string; isGrowing?: boolean }) {
  const limit = COLOURED_CHARS[isGrowing ? "growing" : "finished"];
  const [head = "", ...rest] = piecesOf(text, limit);
  const coloured = useMemo(
    () => <code>{head.length > limit * 2 ? head : highlight(head, language)}</code>,
    [head, language, limit],
  );
  return (
    <pre class="code">
      {coloured}
      {rest.map((piece, index) => (
        <code key={index}>{piece}</code>
      ))}
    </pre>
  );
}

export function CodeBlock(props: Parameters<typeof Code>[0]) {
  return (
    <div class="code-block">
      <div class="code-head">
        <span>{props.language}</span>
        <CopyButton text={props.text} label="Copy the code" />
      </div>
      <Code {...props} />
    </div>
  );
}

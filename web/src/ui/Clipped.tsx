import type { ComponentChild } from "preact";
import { useState } from "preact/hooks";

const CHARS_PER_LINE = 200;
const MORE_LINES = 1000;

function clip(text: string, lines: number, isFromEnd: boolean): string {
  const most = lines * CHARS_PER_LINE;
  if (isFromEnd) return text.slice(-most).split("\n").slice(-lines).join("\n");
  return text.slice(0, most).split("\n", lines).join("\n");
}

interface Props {
  text: string;
  lines: number;
  isFromEnd?: boolean;
  children(shown: string): ComponentChild;
}

/** Shows the first or the last lines of a text, and more on request. A huge text costs no more than a short one. */
export function Clipped({ text, lines, isFromEnd = false, children }: Props) {
  const [more, setMore] = useState(0);
  const whole = text.trimEnd();
  const shown = clip(whole, lines + more, isFromEnd);
  const hasMore = shown.length < whole.length;
  const button = (hasMore || more > 0) && (
    <button
      type="button"
      class="more"
      aria-expanded={!hasMore}
      onClick={() => setMore(hasMore ? more + MORE_LINES : 0)}
    >
      {hasMore ? `Show ${isFromEnd ? "earlier lines" : "more"}` : "Show less"}
    </button>
  );
  return (
    <>
      {isFromEnd && button}
      {shown && children(shown)}
      {!isFromEnd && button}
    </>
  );
}

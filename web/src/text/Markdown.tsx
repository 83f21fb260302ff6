import type { ComponentChild } from "preact";
import { useMemo, useRef } from "preact/hooks";
import { parseBlocks } from "./tokens";

/** More text can still join the last block to the one before it, as with the next item of a list. */
const OPEN_BLOCKS = 2;

/** The blocks that more text cannot change, and their source. */
interface Settled {
  source: string;
  blocks: ComponentChild[];
}

function grow(settled: Settled, text: string): ComponentChild[] {
  if (!text.startsWith(settled.source)) Object.assign(settled, { source: "", blocks: [] });
  const rest = text.slice(settled.source.length);
  const { blocks, lines } = parseBlocks(rest, true);
  const all = [...settled.blocks, ...blocks];
  const count = blocks.length - OPEN_BLOCKS;
  if (count > 0) {
    const length = rest.split("\n", lines[count]).reduce((sum, line) => sum + line.length + 1, 0);
    settled.source = text.slice(0, settled.source.length + length);
    settled.blocks = all.slice(0, -OPEN_BLOCKS);
  }
  return all;
}

/** While the text grows, only its last blocks are parsed and drawn again. */
export function Markdown({ text, isGrowing }: { text: string; isGrowing?: boolean }) {
  const settled = useRef<Settled>({ source: "", blocks: [] });
  return useMemo(() => {
    const source = text.replace(/\r\n?/g, "\n");
    return <div class="markdown">{isGrowing ? grow(settled.current, source) : parseBlocks(source, false).blocks}</div>;
  }, [text, isGrowing]);
}

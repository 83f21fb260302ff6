import type { ComponentChild } from "preact";
import { useMemo, useRef } from "preact/hooks";
import { parseBlocks } from "./tokens";

/** More text can still join the last block to the one before it, as with the next item of a list. */
const OPEN_BLOCKS = 2;
const PART_BLOCKS = 24;

/** What more text cannot change: its source, its full parts, and the blocks after those. */
interface Settled {
  source: string;
  parts: ComponentChild[];
  blocks: ComponentChild[];
}

/** Puts blocks in parts, each of which the browser lays out and paints by itself. */
function inParts(blocks: ComponentChild[]): ComponentChild[] {
  const parts = [];
  for (let start = 0; start < blocks.length; start += PART_BLOCKS) {
    parts.push(<div class="part">{blocks.slice(start, start + PART_BLOCKS)}</div>);
  }
  return parts;
}

function grow(settled: Settled, text: string): ComponentChild[] {
  if (!text.startsWith(settled.source)) Object.assign(settled, { source: "", parts: [], blocks: [] });
  const rest = text.slice(settled.source.length);
  const { blocks, lines } = parseBlocks(rest, true);
  const count = Math.max(0, blocks.length - OPEN_BLOCKS);
  if (count > 0) {
    const length = rest.split("\n", lines[count]).reduce((sum, line) => sum + line.length + 1, 0);
    settled.source = text.slice(0, settled.source.length + length);
    settled.blocks.push(...blocks.slice(0, count));
    while (settled.blocks.length >= PART_BLOCKS) settled.parts.push(...inParts(settled.blocks.splice(0, PART_BLOCKS)));
  }
  return [...settled.parts, ...inParts([...settled.blocks, ...blocks.slice(count)])];
}

/** While the text grows, only its last blocks are parsed and drawn again. */
export function Markdown({ text, isGrowing }: { text: string; isGrowing?: boolean }) {
  const settled = useRef<Settled>({ source: "", parts: [], blocks: [] });
  return useMemo(() => {
    const source = text.replace(/\r\n?/g, "\n");
    const parts = isGrowing ? grow(settled.current, source) : inParts(parseBlocks(source, false).blocks);
    return <div class="markdown">{parts}</div>;
  }, [text, isGrowing]);
}

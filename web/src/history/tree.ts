import { fieldsOf, stringOf } from "../api/json";
import type { Message, Outline } from "../api/types";
import { isFromHost, textOf } from "../session/messages";
import { oneLine } from "../text/format";

export interface Point {
  id: string;
  speaker: "You" | "Agent" | "Shell" | "Summary";
  text: string;
  label?: string | null;
  timestamp: number;
  /** Whether it leads to where the session is. */
  isActive: boolean;
  isCurrent: boolean;
  /** How many side branches it lies in. The active branch has none. */
  depth: number;
  beginsBranch: boolean;
  children: Point[];
}

function describe(body: unknown): [Point["speaker"], string] | undefined {
  const fields = fieldsOf(body);
  if (fields.summary) return ["Summary", stringOf(fields.summary)];
  const message = fields.message as Message | undefined;
  if (message?.role === "user" && !isFromHost(message)) return ["You", textOf(message.content) || "(a picture)"];
  if (message?.role === "bashExecution") return ["Shell", message.command];
  // To go on from a reply that calls tools would leave its calls without results.
  if (message?.role !== "assistant" || message.stopReason === "toolUse") return undefined;
  return ["Agent", textOf(message.content) || message.errorMessage || "(nothing)"];
}

/** Lists the prompts and the answers in reading order. A chain keeps its depth, and only a side branch is indented. */
export function pointsOf({ entries, leaf }: Outline): Point[] {
  const roots: Point[] = [];
  /** For each entry, its point or else the nearest one above it. */
  const nearest: (Point | undefined)[] = [];
  for (const { id, parent, label, timestamp, body } of entries) {
    const [above, [speaker, text] = []] = [nearest[parent ?? -1], describe(body)];
    const point = speaker && {
      id,
      speaker,
      text: oneLine(text ?? "", 300),
      label,
      timestamp,
      isActive: false,
      isCurrent: false,
      depth: 0,
      beginsBranch: false,
      children: [],
    };
    if (point) (above?.children ?? roots).push(point);
    nearest.push(point ?? above);
  }
  for (let index = leaf ?? -1; index >= 0; index = entries[index]?.parent ?? -1) {
    const point = nearest[index];
    if (point) Object.assign(point, { isActive: true, isCurrent: point === nearest[leaf ?? -1] });
  }

  const [listed, waiting] = [[] as Point[], [] as Point[]];
  const enqueue = (children: Point[], parent?: Point) => {
    const main = (parent?.isActive ?? true) ? children.find(({ isActive }) => isActive) : children.at(-1);
    const sides = children.filter((child) => child !== main);
    const depth = parent?.depth ?? 0;
    if (main) waiting.push(Object.assign(main, { depth }));
    for (const side of sides.reverse()) waiting.push(Object.assign(side, { depth: depth + 1, beginsBranch: true }));
  };
  enqueue(roots);
  for (let point = waiting.pop(); point; point = waiting.pop()) {
    listed.push(point);
    enqueue(point.children, point);
  }
  return listed;
}

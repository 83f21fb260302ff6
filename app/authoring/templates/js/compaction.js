// A compaction strategy. The setting `compaction.strategy` selects it by name.

import { reported } from "./errors.js";

/** @type {typeof import("pinion:plugin/compaction@1.0.0").compact} */
async function compact(job) {
  let firstKept = job.items.length;
  let tokens = 0n;
  for (const [index, item] of [...job.items.entries()].reverse()) {
    tokens += item.tokens;
    if (tokens > job.budget.keepRecent) break;
    if (item.canLead) firstKept = index;
  }
  const summary = `The first request: ${job.firstRequest}\nEarlier messages were removed.`;
  return { cut: { firstKept, checkpoint: { summary } }, edits: [] };
}

export const compaction = { compact: reported(compact) };

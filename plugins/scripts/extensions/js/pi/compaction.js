// Lets an extension write the summary of a compaction.
const { sessionManager } = require("pi/session");

async function answer(
  { reason, instructions, tokensBefore, messages, firstKept, previousSummary },
  ask,
  { controller },
) {
  const branchEntries = sessionManager.getBranch();
  // pinion counts messages, and pi names entries.
  const keyOf = (message) => `${message?.role} ${message?.timestamp} ${message?.toolCallId}`;
  const idsByKey = new Map(branchEntries.map((entry) => [keyOf(entry.message), entry.id]));
  const ids = messages.map((message) => idsByKey.get(keyOf(message)));
  const preparation = {
    firstKeptEntryId: ids[firstKept] ?? "",
    messagesToSummarize: messages.slice(0, firstKept),
    turnPrefixMessages: [],
    isSplitTurn: false,
    tokensBefore,
    previousSummary: previousSummary ?? undefined,
    fileOps: { read: new Set(), written: new Set(), edited: new Set() },
  };
  const event = { preparation, branchEntries, customInstructions: instructions ?? undefined, reason };
  let found;
  await ask({ ...event, willRetry: reason === "overflow", signal: controller.signal }, (result) => {
    found = result ?? found;
    return result?.cancel;
  });
  if (found?.cancel) return { block: "The extension cancelled the compaction." };
  if (!found?.compaction) return;
  const { summary, firstKeptEntryId: id, details } = found.compaction;
  const index = id === preparation.firstKeptEntryId ? firstKept : ids.indexOf(id);
  if (id && index < 0) throw new Error(`The firstKeptEntryId ${id} is not a message in the context.`);
  return { data: { summary, firstKept: index < 0 ? messages.length : index, details } };
}

module.exports = { answer };

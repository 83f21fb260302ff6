// Measures a conversation, finds where to cut it, and has a model summarise what is cut.
const { convertToLlm, estimateTokens, serializeConversation } = require("packages/coding-agent/conversation");
const { buildContextEntries, sessionEntryToContextMessages: messagesOf } = require("packages/coding-agent/entries");
const { textOf } = require("pi/messages");

const DEFAULT_COMPACTION_SETTINGS = { enabled: true, reserveTokens: 16_384, keepRecentTokens: 20_000 };
const ORDER = `Summarise this conversation for an agent that will carry on the work without it. Keep the goal, the \
user's wishes, what is done, what was decided, what is left, and exact paths, names and errors.`;

const sum = (messages) => messages.reduce((tokens, message) => tokens + estimateTokens(message), 0);
const usageOf = (message) =>
  message?.role === "assistant" && !["error", "aborted"].includes(message.stopReason) ? message.usage : undefined;
const calculateContextTokens = (it) => it.totalTokens || it.input + it.output + it.cacheRead + it.cacheWrite;

/** What the model last reported, and an estimate for what came after. A count from before a summary is too high. */
function contextTokens(messages) {
  const since = messages[0]?.role === "compactionSummary" ? messages[0].timestamp : 0;
  const last = messages.findLastIndex((message) => usageOf(message) && message.timestamp > since);
  return (last < 0 ? 0 : calculateContextTokens(messages[last].usage)) + sum(messages.slice(last + 1));
}

const startsTurn = (entry) => messagesOf(entry).some(({ role }) => role !== "assistant" && role !== "toolResult");

function findTurnStartIndex(entries, index, start) {
  return entries.findLastIndex((entry, at) => at >= start && at <= index && startsTurn(entry));
}

/** A cut never parts a result from its call. */
function findCutPoint(entries, start, end, keptTokens) {
  let [first, tokens] = [start, 0];
  for (let index = end - 1; index >= start; index--) {
    const messages = messagesOf(entries[index]);
    tokens += sum(messages);
    if (tokens >= keptTokens && messages.some(({ role }) => role !== "toolResult")) {
      first = index;
      break;
    }
  }
  const turnStartIndex = first < end && !startsTurn(entries[first]) ? findTurnStartIndex(entries, first, start) : -1;
  return { firstKeptEntryIndex: first, turnStartIndex, isSplitTurn: turnStartIndex >= 0 };
}

function fileOpsOf(messages) {
  const calls = messages.flatMap(({ role, content }) => (role === "assistant" ? content : []));
  const by = (tool) => new Set(calls.flatMap((call) => (call.name === tool ? (call.arguments?.path ?? []) : [])));
  return { read: by("read"), written: by("write"), edited: by("edit") };
}

function fileLists({ read, written, edited }) {
  const modifiedFiles = [...new Set([...written, ...edited])].sort();
  return { readFiles: [...read].filter((path) => !modifiedFiles.includes(path)).sort(), modifiedFiles };
}

/** Undefined if all is recent enough to keep. */
function prepareCompaction(branch, settings) {
  const seen = buildContextEntries(branch);
  const start = seen[0]?.type === "compaction" ? 1 : 0;
  const { firstKeptEntryIndex: first } = findCutPoint(seen, start, seen.length, settings.keepRecentTokens);
  const messagesToSummarize = seen.slice(start, first).flatMap(messagesOf);
  if (messagesToSummarize.length === 0) return undefined;
  return {
    firstKeptEntryId: seen[first].id,
    messagesToSummarize,
    turnPrefixMessages: [],
    isSplitTurn: false,
    tokensBefore: contextTokens(seen.flatMap(messagesOf)),
    previousSummary: start ? seen[0].summary : undefined,
    fileOps: fileOpsOf(messagesToSummarize),
    settings,
  };
}

async function summarise(messages, { model, instructions, previousSummary, level, stream, ...options }) {
  const earlier = previousSummary && `<earlier>\n${previousSummary}\n</earlier>`;
  const conversation = `<conversation>\n${serializeConversation(convertToLlm(messages))}\n</conversation>`;
  const content = [earlier, conversation, ORDER, instructions].filter(Boolean).join("\n\n");
  const context = { messages: [{ role: "user", content, timestamp: Date.now() }] };
  const ask = stream ?? require("packages/ai").streamSimple;
  const events = await ask(model, context, { ...options, reasoning: level === "off" ? undefined : level });
  const reply = await events.result();
  if (reply.stopReason !== "stop") throw new Error(`The summary failed: ${reply.errorMessage ?? reply.stopReason}`);
  return { text: textOf(reply.content), usage: reply.usage };
}

async function compactWith(preparation, options) {
  const { messagesToSummarize, turnPrefixMessages, previousSummary, firstKeptEntryId, tokensBefore } = preparation;
  const { text, usage } = await summarise([...messagesToSummarize, ...turnPrefixMessages], {
    ...options,
    previousSummary,
  });
  return { summary: text, firstKeptEntryId, tokensBefore, usage, details: fileLists(preparation.fileOps) };
}

const generateSummaryWithUsage = (
  messages,
  model,
  _,
  apiKey,
  headers,
  signal,
  instructions,
  previousSummary,
  level,
  stream,
) => summarise(messages, { model, apiKey, headers, signal, instructions, previousSummary, level, stream });

function collectEntriesForBranchSummary(session, oldLeaf, newLeaf) {
  const [left, entered] = [oldLeaf, newLeaf].map((leaf) => (leaf ? session.getBranch(leaf) : []));
  const shared = left.findLastIndex((entry, index) => entry.id === entered[index]?.id);
  return { entries: left.slice(shared + 1), commonAncestorId: left[shared]?.id ?? null };
}

/** The latest messages that fit the budget. */
function prepareBranchEntries(entries, budget = 0) {
  const all = entries.flatMap(messagesOf).filter(({ role }) => role !== "toolResult");
  let [first, totalTokens] = [0, sum(all)];
  while (budget > 0 && totalTokens > budget) totalTokens -= estimateTokens(all[first++]);
  return { messages: all.slice(first), fileOps: fileOpsOf(all), totalTokens };
}

async function generateBranchSummary(entries, { reserveTokens = 16_384, customInstructions, streamFn, ...options }) {
  const { messages, fileOps } = prepareBranchEntries(entries, options.model.contextWindow - reserveTokens);
  try {
    const { text, usage } = await summarise(messages, {
      ...options,
      instructions: customInstructions,
      stream: streamFn,
    });
    return { summary: text, usage, ...fileLists(fileOps) };
  } catch (error) {
    return options.signal?.aborted ? { aborted: true } : { error: error.message };
  }
}

module.exports = {
  DEFAULT_COMPACTION_SETTINGS,
  calculateContextTokens,
  contextTokens,
  getLastAssistantUsage: (entries) => entries.map(({ message }) => usageOf(message)).findLast(Boolean),
  shouldCompact: (tokens, window, { enabled, reserveTokens }) => enabled && tokens > window - reserveTokens,
  findTurnStartIndex,
  findCutPoint,
  prepareCompaction,
  compactWith,
  compact: (preparation, model, apiKey, headers, instructions, signal, level, stream) =>
    compactWith(preparation, { model, apiKey, headers, instructions, signal, level, stream }),
  generateSummaryWithUsage,
  generateSummary: async (...given) => (await generateSummaryWithUsage(...given)).text,
  collectEntriesForBranchSummary,
  prepareBranchEntries,
  generateBranchSummary,
};

// Reading a session's entries: the tree that they form, and the conversation that a branch of it means.
const ROLES = { custom_message: "custom", compaction: "compactionSummary", branch_summary: "branchSummary" };

function sessionEntryToContextMessages({ type, message, timestamp, id, parentId, ...fields }) {
  if (type in ROLES) return [{ ...fields, role: ROLES[type], timestamp: Date.parse(timestamp) }];
  return type === "message" && message.role !== "system" ? [message] : [];
}

/** The entries on the way to `leaf`, the oldest first. A damaged file can have a cycle. */
function branchTo(leaf, byId) {
  const branch = new Set();
  for (let entry = byId.get(leaf); entry && !branch.has(entry); entry = byId.get(entry.parentId)) branch.add(entry);
  return [...branch].reverse();
}

const indexOf = (entries) => new Map(entries.map((entry) => [entry.id, entry]));
const getLatestCompactionEntry = (entries) => entries.findLast(({ type }) => type === "compaction") ?? null;

/** What the model still sees of a branch: the last summary, and what that has kept. */
function kept(branch) {
  const cut = getLatestCompactionEntry(branch);
  if (!cut) return branch;
  const first = branch.findIndex((entry) => entry === cut || entry.id === cut.firstKeptEntryId);
  return [cut, ...branch.slice(first).filter(({ type }) => type !== "compaction")];
}

const buildContextEntries = (entries, leaf = entries.at(-1)?.id) => kept(branchTo(leaf, indexOf(entries)));

function buildSessionProjection(all, leaf = all.at(-1)?.id) {
  const branch = branchTo(leaf, indexOf(all));
  const edits = new Map(
    branch.filter(({ type }) => type === "context_edit").map((it) => [it.targetId, it.replacement]),
  );
  const entries = kept(branch).map((sourceEntry) => {
    const edit = edits.get(sourceEntry.id);
    const messages = edit === null ? [] : sessionEntryToContextMessages(sourceEntry);
    return { sourceEntry, messages: edit ? messages.map((message) => ({ ...message, ...edit })) : messages };
  });
  const chosen = branch.findLast(({ type, message }) => type === "model_change" || message?.role === "assistant");
  const { provider, modelId, model } = chosen?.message ?? chosen ?? {};
  return {
    entries,
    messages: entries.flatMap(({ messages }) => messages),
    thinkingLevel: branch.findLast(({ type }) => type === "thinking_level_change")?.thinkingLevel ?? "off",
    model: chosen ? { provider, modelId: modelId ?? model } : null,
  };
}

function buildSessionContext(all, leaf) {
  const { messages, thinkingLevel, model } = buildSessionProjection(all, leaf);
  return { messages, thinkingLevel, model };
}

function treeOf(entries) {
  const [nodes, roots] = [new Map(entries.map((entry) => [entry.id, { entry, children: [] }])), []];
  for (const entry of entries) {
    (nodes.get(entry.parentId)?.children ?? roots).push(nodes.get(entry.id));
    const labelled = entry.type === "label" && nodes.get(entry.targetId);
    if (labelled) Object.assign(labelled, { label: entry.label, labelTimestamp: entry.label && entry.timestamp });
  }
  return roots;
}

/** A line that is no JSON, such as one that a crash has cut off, is left out. */
const parseSessionEntries = (text) =>
  text.split("\n").flatMap((line) => {
    try {
      return JSON.parse(line) ?? [];
    } catch {
      return [];
    }
  });

module.exports = {
  CURRENT_SESSION_VERSION: 3,
  sessionEntryToContextMessages,
  branchTo,
  indexOf,
  treeOf,
  getLatestCompactionEntry,
  buildContextEntries,
  buildSessionProjection,
  buildSessionContext,
  parseSessionEntries,
};

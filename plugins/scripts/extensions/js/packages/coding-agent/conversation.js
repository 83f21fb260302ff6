// A session's entries as messages, and those as a model takes them or as text.
const { textOf } = require("pi/messages");

const MAX_RESULT_CHARS = 2000;

function messageOf({ type, message, timestamp, ...fields }) {
  const role = { custom_message: "custom", compaction: "compactionSummary", branch_summary: "branchSummary" }[type];
  return role ? { ...fields, role, timestamp: Date.parse(timestamp) } : (message ?? []);
}

/** With a `leaf`, `entries` are those of all branches. */
function buildSessionContext(entries, leaf = entries.at(-1)?.id) {
  const [byId, branch] = [new Map(entries.map((entry) => [entry.id, entry])), []];
  for (let entry = byId.get(leaf); entry; entry = byId.get(entry.parentId)) branch.push(entry);
  branch.reverse();
  const cut = branch.findLast((entry) => entry.type === "compaction");
  const first = cut ? branch.findIndex((entry) => entry === cut || entry.id === cut.firstKeptEntryId) : 0;
  const kept = [cut ?? [], branch.slice(first).filter((entry) => entry.type !== "compaction")].flat();
  const last = (type) => branch.findLast((entry) => entry.type === type);
  const model = last("model_change");
  return {
    messages: kept.flatMap(messageOf).filter((message) => message.role !== "system"),
    thinkingLevel: last("thinking_level_change")?.thinkingLevel ?? "off",
    model: model ? { provider: model.provider, modelId: model.modelId } : null,
  };
}

function convertToLlm(messages) {
  return messages.flatMap((message) => {
    const said = (content) => ({ role: "user", content, timestamp: message.timestamp });
    const text = (words) => said([{ type: "text", text: words }]);
    if (["user", "assistant", "toolResult"].includes(message.role)) return message;
    if (message.role === "custom") return said(message.content);
    if (message.summary) return text(`A summary of what came before:\n${message.summary}`);
    return message.command && !message.excludeFromContext
      ? text(`I ran this:\n$ ${message.command}\n${message.output}`)
      : [];
  });
}

function partsOf({ role, content }) {
  if (role === "toolResult") return [["Tool result", textOf(content).slice(0, MAX_RESULT_CHARS)]];
  if (role !== "assistant") return [["User", textOf(content ?? "")]];
  const calls = content.filter((block) => block.type === "toolCall");
  return [
    ["Assistant", textOf(content)],
    ...calls.map((call) => ["Tool call", `${call.name} ${JSON.stringify(call.arguments)}`]),
  ];
}

module.exports = {
  buildSessionContext,
  convertToLlm,
  serializeConversation: (messages) =>
    messages
      .flatMap(partsOf)
      .flatMap(([who, text]) => (text ? `[${who}]: ${text}` : []))
      .join("\n\n"),
  estimateTokens: (message) => Math.ceil(JSON.stringify(message.content ?? message).length / 4),
};

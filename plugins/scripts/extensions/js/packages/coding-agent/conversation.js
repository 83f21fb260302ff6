// A session's messages as a model takes them, or as text.
const { textOf } = require("pi/messages");

const MAX_RESULT_CHARS = 2000;

function convertToLlm(messages) {
  return messages.flatMap((message) => {
    const said = (content) => ({ role: "user", content, timestamp: message.timestamp });
    const text = (words) => said([{ type: "text", text: words }]);
    if (["system", "user", "assistant", "toolResult"].includes(message.role)) return message;
    if (message.role === "custom") return said(message.content);
    if (message.summary) return text(`A summary of what came before:\n${message.summary}`);
    return message.command && !message.excludeFromContext
      ? text(`I ran this:\n$ ${message.command}\n${message.output}`)
      : [];
  });
}

function partsOf({ role, content }) {
  if (role === "system") return [];
  if (role === "toolResult") return [["Tool result", textOf(content).slice(0, MAX_RESULT_CHARS)]];
  if (role !== "assistant") return [["User", textOf(content ?? "")]];
  const calls = content.filter((block) => block.type === "toolCall");
  return [
    ["Assistant", textOf(content)],
    ...calls.map((call) => ["Tool call", `${call.name} ${JSON.stringify(call.arguments)}`]),
  ];
}

module.exports = {
  convertToLlm,
  serializeConversation: (messages) =>
    messages
      .flatMap(partsOf)
      .flatMap(([who, text]) => (text ? `[${who}]: ${text}` : []))
      .join("\n\n"),
  estimateTokens: (message) => Math.ceil(JSON.stringify(message.content ?? message).length / 4),
};

// Gives the events that are only heard the fields that they have under pi.
const { now } = require("host");

let turnIndex = -1;
let streaming;

function grow({ type, contentIndex, delta, toolCall }) {
  const [kind, stage] = type.split("_");
  const { content } = streaming;
  if (kind === "toolcall") {
    content[contentIndex] = toolCall
      ? { type: "toolCall", ...toolCall }
      : (content[contentIndex] ?? { type: "toolCall", arguments: {} });
  } else if (contentIndex !== undefined) {
    content[contentIndex] ??= { type: kind, [kind]: "" };
    if (stage === "delta") content[contentIndex][kind] += delta;
  }
}

const additions = {
  agent_start() {
    turnIndex = -1;
  },
  turn_start: () => ({ turnIndex: ++turnIndex, timestamp: Date.now() }),
  turn_end: () => ({ turnIndex }),
  message_start({ message }) {
    streaming = { ...message, content: [] };
  },
  message_update({ assistantMessageEvent }) {
    streaming ??= { role: "assistant", content: [] };
    grow(assistantMessageEvent);
    return { message: streaming, assistantMessageEvent: { ...assistantMessageEvent, partial: streaming } };
  },
  model_select({ model, previousModel }) {
    const models = now("models");
    const [next, before] = [model, previousModel].map((name) =>
      models.find((it) => `${it.provider}/${it.id}` === name),
    );
    return { model: next ?? now("model"), previousModel: before, source: "set" };
  },
  session_compact: () => ({
    compactionEntry: require("pi/session")
      .sessionManager.getBranch()
      .findLast((entry) => entry.type === "compaction"),
    fromExtension: false,
  }),
  session_shutdown: () => require("pi/steps").handOver(),
};

module.exports = { enrich: async (type, data) => ({ ...data, ...(await additions[type]?.(data)) }) };

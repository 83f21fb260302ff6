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
  turn_end: () => ({ turnIndex, entries: [], continue: false }),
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

/** Carries out what a handler returns at the end of a turn or a run. Only a message can make the run go on. */
function takeBoundary({ entries = [], continue: goesOn } = {}) {
  const { appendEntry, sendMessage } = require("pi/messages");
  for (const entry of entries) {
    if (entry.type === "custom") appendEntry(entry.customType, entry.data);
    else if (entry.type === "custom_message") sendMessage(entry, { triggerTurn: goesOn });
    else throw require("errors").unsupported(`an entry of the type ${entry.type} in a result`);
  }
}

function beforeSettle({ messages = [] }, ask) {
  const { stopReason } = messages.findLast((message) => message.role === "assistant") ?? {};
  const outcome = ["aborted", "error"].includes(stopReason) ? stopReason : "completed";
  return ask({ type: "agent_before_settle", entries: [], continue: false, outcome }, takeBoundary);
}

module.exports = {
  takeBoundary,
  beforeSettle,
  enrich: async (type, data) => ({ ...data, ...(await additions[type]?.(data)) }),
};

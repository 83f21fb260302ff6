// Asks a model through pinion's adapters, and gives the reply as pi's stream of events.
const { now, begin, end, need, unlessAborted } = require("host");
const { isHandle } = require("pi/keys");

const library = () => require("libraries/pi-ai");
const COUNTS = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

const blankReply = ({ api, provider, id }) => ({
  role: "assistant",
  content: [],
  api,
  provider,
  model: id,
  usage: { ...COUNTS, totalTokens: 0, cost: { ...COUNTS, total: 0 } },
  stopReason: "stop",
  timestamp: Date.now(),
});

/** One of the user's models, unless the extension brings an address with a key or a model of its own. */
function targetOf(model, { apiKey, headers, reasoning, reasoningEffort }) {
  const level = (model.reasoning && (reasoning ?? reasoningEffort)) || "off";
  const isListed = () =>
    now("models").some((it) => it.provider === model.provider && it.id === model.id && it.api === model.api);
  if (!model.baseUrl || isHandle(apiKey) || (!apiKey && isListed())) {
    need("model");
    return `${model.provider}/${model.id}:${level}`;
  }
  need(`http:${model.baseUrl}`);
  const { headers: ofModel, ...described } = model;
  const given = Object.entries({ ...ofModel, ...headers }).filter(([, value]) => typeof value === "string");
  return { model: described, key: apiKey, headers: given, thinkingLevel: level };
}

/** A context has its instructions and tools beside its messages, or in system messages among them. */
function partsOf(context) {
  const { normalizeContext, getCurrentSystemPrompt, getCurrentTools } = library();
  const { messages } = normalizeContext({ messages: [], ...context });
  const tools = getCurrentTools(messages).map(({ name, description, parameters }) => ({
    name,
    description,
    parameters: { type: "object", ...parameters },
  }));
  const said = messages.filter((message) => message.role !== "system");
  return { systemPrompt: getCurrentSystemPrompt(messages), tools, messages: said };
}

function grow(partial, { type, contentIndex, delta, toolCall, id, toolName }) {
  const [kind, stage] = type.split("_");
  if (kind === "toolcall") {
    if (stage !== "delta") {
      partial.content[contentIndex] = { type: "toolCall", ...(toolCall ?? { id, name: toolName, arguments: {} }) };
    }
  } else if (stage === "start") partial.content[contentIndex] = { type: kind, [kind]: "" };
  else if (stage === "delta") partial.content[contentIndex][kind] += delta;
}

async function relay(stream, partial, query, signal) {
  const opening = begin("stream", { query });
  try {
    await opening;
    stream.push({ type: "start", partial });
    for (;;) {
      const events = await unlessAborted(begin("next", { of: opening.id }), signal);
      if (!events?.length) throw new Error("The reply ended before it was complete.");
      for (const { type, message, assistantMessageEvent: update } of events) {
        if (type === "message_end") return message;
        if (type === "message_start") partial.content = [];
        if (!update) continue;
        grow(partial, update);
        stream.push({ ...update, partial });
      }
    }
  } finally {
    end(opening.id);
  }
}

/** A failure is the stream's last event, and is never thrown. */
function streamSimple(model, context, options = {}) {
  const own = require("pi/providers").streamOf(model, options);
  if (own) return own(context);
  const [stream, partial] = [library().createAssistantMessageEventStream(), blankReply(model)];
  const ask = async () => {
    const query = { target: targetOf(model, options), ...partsOf(context), maxTokens: options.maxTokens };
    const message = await relay(stream, partial, query, options.signal);
    stream.push({ type: "done", reason: message.stopReason, message });
  };
  ask()
    .catch((error) => {
      const reason = options.signal?.aborted ? "aborted" : "error";
      const errorMessage = error?.message ?? String(error);
      stream.push({ type: "error", reason, error: { ...partial, stopReason: reason, errorMessage } });
    })
    .finally(() => stream.end());
  return stream;
}

const complete = (...given) => streamSimple(...given).result();

module.exports = { streamSimple, complete, blankReply };

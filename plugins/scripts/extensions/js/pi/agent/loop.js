// The loop of an agent that an extension runs. It asks models and calls tools as the extension, so with its rights.
const { EventStream, getCurrentSystemPrompt, toToolDeclaration } = require("libraries/pi-ai");
const { runToolCalls } = require("pi/agent/tool-call");

/** Nobody watches such an agent, and one that never stops would spend without end. */
const MAX_TURNS = 200;

let defaultStream = require("packages/ai").streamSimple;

function failedReply(model, errorMessage, stopReason = "error") {
  const none = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  const usage = { ...none, totalTokens: 0, cost: { ...none, total: 0 } };
  const origin = { api: model?.api, provider: model?.provider, model: model?.id };
  return { role: "assistant", content: [], ...origin, usage, stopReason, errorMessage, timestamp: Date.now() };
}

/** The conversation, after one system message that has the prompt and the tools as they are now. */
async function transcriptOf({ systemPrompt, messages, tools = [] }, config, signal) {
  const head = systemPrompt ? [{ role: "system", content: systemPrompt, timestamp: 0 }] : [];
  const whole = [...head, ...messages];
  const sent = await config.convertToLlm((await config.transformContext?.(whole, signal)) ?? whole);
  const content = getCurrentSystemPrompt(sent);
  const system = { role: "system", content, toolsAdded: tools.map(toToolDeclaration), timestamp: 0 };
  return { messages: [system, ...sent.filter(({ role }) => role !== "system")] };
}

async function ask(context, config, emit, signal, stream) {
  const { model, ...options } = config;
  let [message, isStarted] = [undefined, false];
  try {
    signal?.throwIfAborted();
    const transcript = await transcriptOf(context, config, signal);
    const apiKey = (await config.getApiKey?.(model.provider)) ?? config.apiKey;
    const events = await stream(model, transcript, { ...options, apiKey, signal });
    for await (const event of events) {
      if (!event.partial) continue;
      if (!isStarted) await emit({ type: "message_start", message: { ...event.partial } });
      isStarted = true;
      if (event.type === "start") continue;
      await emit({ type: "message_update", message: { ...event.partial }, assistantMessageEvent: event });
    }
    message = await events.result();
  } catch (error) {
    message = failedReply(model, String(error?.message ?? error), signal?.aborted ? "aborted" : "error");
  }
  if (!isStarted) await emit({ type: "message_start", message });
  return message;
}

function resultMessage({ toolCall, result: { content, details, usage }, isError }) {
  const call = { toolCallId: toolCall.id, toolName: toolCall.name };
  return { role: "toolResult", ...call, content, details, usage, isError, timestamp: Date.now() };
}

function refuseMoreTurns() {
  throw new Error(`The agent was stopped after ${MAX_TURNS} turns. Send another prompt to continue.`);
}

/** Gives the messages that the run has added. */
async function runAgentLoop(prompts, start, settings, emit, signal, stream = defaultStream) {
  const [config, newMessages] = [{ ...settings }, []];
  let context = { ...start, messages: [...start.messages] };
  const add = async (message, isStarted) => {
    if (!isStarted) await emit({ type: "message_start", message });
    context.messages.push(message);
    newMessages.push(message);
    await emit({ type: "message_end", message });
  };
  const apply = ({ context: next = context, model = config.model, thinkingLevel: level } = {}) => {
    context = next;
    Object.assign(config, { model }, level && { reasoning: level === "off" ? undefined : level });
  };
  const take = async (source) => (await source?.()) ?? [];

  await emit({ type: "agent_start" });
  let waiting = [...prompts, ...(await take(config.getSteeringMessages))];
  for (let turns = 0; ; turns++) {
    await emit({ type: "turn_start" });
    for (const message of waiting) await add(message);
    const request = { context, model: config.model, thinkingLevel: config.reasoning ?? "off" };
    apply(await config.prepareRequest?.(request, signal));
    const message = await ask(context, config, emit, signal, turns < MAX_TURNS ? stream : refuseMoreTurns);
    await add(message, true);

    const hasFailed = ["error", "aborted"].includes(message.stopReason);
    const calls = hasFailed ? [] : message.content.filter(({ type }) => type === "toolCall");
    const options = { ...config, tools: context.tools ?? [], assistantMessage: message, context, signal };
    const outcomes = await runToolCalls(calls, options, emit);
    const toolResults = outcomes.map(resultMessage);
    for (const result of toolResults) await add(result);
    const turn = { message, toolResults, context, newMessages };
    const decision = await config.finishTurn?.(turn, signal);
    await emit({ type: "turn_end", message, toolResults });
    if (hasFailed || decision?.action === "end") break;

    const goesOn = outcomes.some(({ result }) => !result.terminate) || decision?.action === "continue";
    waiting = await take(config.getSteeringMessages);
    if (!goesOn && waiting.length === 0) waiting = await take(config.getFollowUpMessages);
    if (!goesOn && waiting.length === 0) break;
    const update = await config.prepareNextTurn?.(turn);
    apply(update);
    waiting = [...(update?.messages ?? []), ...waiting];
  }
  await emit({ type: "agent_end", messages: newMessages });
  return newMessages;
}

function agentLoop(prompts, context, config, signal, stream) {
  const isLast = ({ type }) => type === "agent_end";
  const events = new EventStream(isLast, ({ messages }) => messages);
  runAgentLoop(prompts, context, config, (event) => events.push(event), signal, stream).catch((error) =>
    events.push({ type: "agent_end", messages: [failedReply(config.model, String(error?.message ?? error))] }),
  );
  return events;
}

module.exports = {
  runAgentLoop,
  agentLoop,
  runAgentLoopContinue: (...given) => runAgentLoop([], ...given),
  agentLoopContinue: (...given) => agentLoop([], ...given),
  setDefaultStreamFn(stream) {
    defaultStream = stream ?? require("packages/ai").streamSimple;
  },
};

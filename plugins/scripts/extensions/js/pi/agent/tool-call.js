// Runs the tool calls of an extension's agent.
const failure = (text, more) => ({
  result: { content: [{ type: "text", text }], details: {}, ...more },
  isError: true,
});

/** Gives the tool with its checked arguments, or the outcome of a call that is not to run. */
async function prepare(toolCall, { tools, assistantMessage, context, signal, beforeToolCall }) {
  const tool = tools.find(({ name }) => name === toolCall.name);
  if (signal?.aborted) return failure("The call was aborted before it started.");
  if (!tool) return failure(`There is no tool ${toolCall.name}.`);
  try {
    const given = { ...toolCall, arguments: tool.prepareArguments?.(toolCall.arguments) ?? toolCall.arguments };
    const args = tool.parameters ? require("libraries/pi-ai").validateToolArguments(tool, given) : given.arguments;
    const verdict = await beforeToolCall?.({ assistantMessage, toolCall, args, context }, signal);
    if (!verdict?.block) return { tool, args };
    return failure(verdict.reason ?? "The call was blocked.", { terminate: verdict.terminate });
  } catch (error) {
    return failure(String(error?.message ?? error));
  }
}

async function execute(toolCall, { tool, args }, { assistantMessage, context, signal, onUpdate, afterToolCall }) {
  const started = Date.now();
  let outcome;
  try {
    const result = await tool.execute(toolCall.id, args, signal, (partial) => void (outcome ?? onUpdate?.(partial)));
    outcome = { result: { content: [], ...result }, isError: Boolean(result?.isError) };
  } catch (error) {
    outcome = failure(String(error?.message ?? error));
  }
  const durationMs = Date.now() - started;
  try {
    const changes = await afterToolCall?.({ assistantMessage, toolCall, args, context, ...outcome }, signal);
    const given = Object.entries(changes ?? {}).filter(([, value]) => value !== undefined);
    const { isError = outcome.isError, ...fields } = Object.fromEntries(given);
    return { result: { ...outcome.result, ...fields }, isError, durationMs };
  } catch (error) {
    return { ...failure(String(error?.message ?? error)), durationMs };
  }
}

const finish = async (toolCall, prepared, options) => ({
  toolCall,
  ...(prepared.tool ? await execute(toolCall, prepared, options) : prepared),
});

const runToolCall = async (toolCall, options) => finish(toolCall, await prepare(toolCall, options), options);

/** Runs the calls of one reply. They are checked in order, and then run together unless one has to run alone. */
async function runToolCalls(calls, options, emit) {
  const runsAlone = (call) => options.tools.find(({ name }) => name === call.name)?.executionMode === "sequential";
  const isSequential = options.toolExecution === "sequential" || calls.some(runsAlone);
  const isCutOff = options.assistantMessage.stopReason === "length";
  const runs = [];
  for (const call of calls) {
    const facts = { toolCallId: call.id, toolName: call.name, args: call.arguments };
    const onUpdate = (partialResult) => emit({ type: "tool_execution_update", ...facts, partialResult });
    await emit({ type: "tool_execution_start", ...facts });
    const prepared = isCutOff
      ? failure("The reply hit the output limit, so this call may be incomplete. It was not run.")
      : await prepare(call, options);
    const run = async () => {
      const { toolCall, ...outcome } = await finish(call, prepared, { ...options, onUpdate });
      await emit({ type: "tool_execution_end", toolCallId: call.id, toolName: call.name, ...outcome });
      return { toolCall, ...outcome };
    };
    runs.push(isSequential ? await run() : run);
  }
  return isSequential ? runs : Promise.all(runs.map((run) => run()));
}

module.exports = { runToolCall, runToolCalls };

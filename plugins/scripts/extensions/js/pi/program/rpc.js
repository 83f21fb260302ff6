// `pi --mode rpc`: takes a command on each line, and writes responses and events, until its input ends.
const { lineOf } = require("pi/program/print");

const STATE = `model thinkingLevel isStreaming isCompacting steeringMode followUpMode sessionFile sessionId sessionName
  pendingMessageCount`.split(/\s+/);

/** Each gives the `data` of its response. */
const COMMANDS = {
  prompt: (session, { message, images, streamingBehavior }) =>
    new Promise((resolve, reject) => {
      const preflightResult = (disposition) => resolve({ disposition });
      session.prompt(message, { images, streamingBehavior, source: "rpc", preflightResult }).catch(reject);
    }),
  steer: async (session, { message, images }) => ({ disposition: await session.steer(message, images) }),
  follow_up: async (session, { message, images }) => ({ disposition: await session.followUp(message, images) }),
  abort: (session) => session.abort(),
  clear_queue: (session) => session.clearQueue(),
  async new_session(session) {
    await session.abort();
    session.sessionManager.newSession();
    session.refreshContext();
    return { cancelled: false };
  },
  get_state: (session) => ({
    ...Object.fromEntries(STATE.map((name) => [name, session[name]])),
    messageCount: session.messages.length,
  }),
  get_messages: ({ messages }) => ({ messages }),
  get_last_assistant_text: (session) => ({ text: session.getLastAssistantText() ?? null }),
  get_session_stats: (session) => session.getSessionStats(),
  get_available_models: ({ modelRuntime }) => ({ models: modelRuntime.getModels() }),
  async set_model(session, { provider, modelId }) {
    const model = session.modelRuntime.getModel(provider, modelId);
    if (!model) throw new Error(`There is no model ${provider}/${modelId}.`);
    await session.setModel(model);
    return model;
  },
  set_thinking_level: (session, { level }) => session.setThinkingLevel(level),
  set_steering_mode: (session, { mode }) => session.setSteeringMode(mode),
  set_follow_up_mode: (session, { mode }) => session.setFollowUpMode(mode),
  set_session_name: (session, { name }) => session.setSessionName(name),
  set_auto_compaction: (session, { enabled }) => session.settingsManager.applyOverrides({ compaction: { enabled } }),
  set_auto_retry: (session, { enabled }) => session.settingsManager.applyOverrides({ retry: { enabled } }),
  compact: (session, { customInstructions }) => session.compact(customInstructions),
};

async function respond(session, line) {
  const response = { type: "response", command: "parse" };
  try {
    const { id, type, ...fields } = JSON.parse(line);
    Object.assign(response, { id, command: type });
    if (!Object.hasOwn(COMMANDS, type)) throw new Error(`pi does not support ${type} when an extension starts it.`);
    return { ...response, success: true, data: await COMMANDS[type](session, fields) };
  } catch (error) {
    return { ...response, success: false, error: error.message };
  }
}

async function serve(session, _, { stdin = [], stdout, signal }) {
  const [decoder, responses] = [new TextDecoder(), new Set()];
  const take = (line) => {
    const responding = respond(session, line).then((response) => stdout(lineOf(response)));
    responses.add(responding);
    responding.then(() => responses.delete(responding));
  };
  const read = async () => {
    let rest = "";
    for await (const bytes of stdin) {
      const lines = (rest + decoder.decode(bytes, { stream: true })).split("\n");
      rest = lines.pop();
      for (const line of lines) if (line.trim() && !signal?.aborted) take(line);
    }
    if (rest.trim() && !signal?.aborted) take(rest);
    await Promise.all(responses);
  };
  session.subscribe((event) => stdout(lineOf(event)));
  await Promise.race([read(), new Promise((resolve) => signal?.addEventListener("abort", resolve))]);
  return 0;
}

module.exports = { serve };

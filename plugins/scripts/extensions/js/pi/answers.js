// The events that wait for an answer. Each function takes pinion's data, and gives `{block}`, `{data}` or nothing.
const { about, now, need } = require("host");
const { unsupported } = require("errors");

const { stringify } = JSON;

async function cancellable(event, ask) {
  let answer;
  await ask(event, (result) => {
    if (result?.summary) throw unsupported("summary in a result of session_before_tree");
    answer = result?.cancel ? { block: "Cancelled by the extension." } : undefined;
    return answer;
  });
  return answer;
}

function promptOptions() {
  const skills = now("commands").filter((command) => command.source === "skill");
  return {
    cwd: about.cwd,
    selectedTools: require("pi/tools").getActiveTools(),
    skills: skills.map(({ name, description, path }) => ({
      name: name.slice("skill:".length),
      description,
      filePath: path,
    })),
    sections: {},
  };
}

module.exports = {
  promptOptions,
  session_before_switch: cancellable,
  session_before_fork: cancellable,
  session_before_tree: ({ summarize, ...rest }, ask, { controller }) =>
    cancellable({ preparation: { ...rest, userWantsSummary: summarize }, signal: controller.signal }, ask),
  session_before_compact: (...given) => require("pi/compaction").answer(...given),

  async input({ text, images }, ask) {
    const streamingBehavior = now("session").isRunning ? "steer" : undefined;
    const event = { text, images, source: about.mode === "rpc" ? "rpc" : "interactive", streamingBehavior };
    let answer;
    await ask(event, (result) => {
      if (result?.action === "handled") answer = { block: "Handled by the extension." };
      if (result?.action === "transform") {
        answer = { data: { text: result.text, images: result.images ?? event.images } };
        Object.assign(event, answer.data);
      }
      return answer?.block;
    });
    return answer;
  },

  async before_agent_start({ prompt, systemPrompt }, ask) {
    const { takeWaiting, customMessage } = require("pi/messages");
    const event = { messageType: "user", prompt, systemPrompt, systemPromptOptions: promptOptions() };
    const messages = takeWaiting();
    await ask(event, (result) => {
      if (result?.message) messages.push(customMessage(result.message));
      event.systemPrompt = result?.systemPrompt ?? event.systemPrompt;
    });
    const whole = [event.systemPrompt, ...Object.values(event.systemPromptOptions.sections)].join("\n\n");
    // What only adds to the end keeps the rest, which a provider has cached, as it is.
    const change = whole.startsWith(systemPrompt)
      ? { append: whole.slice(systemPrompt.length).trim() }
      : { systemPrompt: whole };
    if (whole !== systemPrompt || messages.length > 0) return { data: { ...change, messages } };
  },

  async context(event, ask) {
    let answer;
    const take = (result) => {
      if (!result?.messages) return;
      event.messages = result.messages.filter((message) => message.role !== "system");
      answer = { data: { messages: event.messages } };
    };
    await ask(event, take);
    if (require("pi/registry").handlers.has("context_with_system")) {
      const system = { role: "system", content: now("systemPrompt"), timestamp: 0 };
      await ask({ type: "context_with_system", messages: [system, ...event.messages] }, take);
    }
    return answer;
  },

  async before_provider_request({ payload, headers }, ask) {
    const [event, before] = [{ payload }, stringify([payload, headers])];
    await ask(event, (result) => {
      event.payload = result ?? event.payload;
    });
    await ask({ type: "before_provider_headers", headers }, () => false);
    if (stringify([event.payload, headers]) === before) return;
    need("rewrite");
    const kept = Object.entries(headers).filter(([, value]) => typeof value === "string");
    return { data: { payload: event.payload, headers: Object.fromEntries(kept) } };
  },

  async tool_call(event, ask) {
    const before = stringify(event.input);
    let block;
    event.parentToolCallId ??= undefined;
    await ask(event, (result) => {
      block = result?.block ? String(result.reason ?? "No reason given.") : undefined;
      return result?.block;
    });
    if (block !== undefined) return { block };
    if (stringify(event.input) === before) return;
    need("rewrite");
    return { data: event.input };
  },

  async tool_result(event, ask) {
    let isChanged = false;
    event.details ??= undefined;
    await ask(event, (result) => {
      for (const key of ["content", "details", "isError"].filter((key) => result?.[key] !== undefined)) {
        event[key] = result[key];
        isChanged = true;
      }
    });
    if (isChanged) return { data: { content: event.content, details: event.details, isError: Boolean(event.isError) } };
  },

  async user_bash(data, ask, { controller }) {
    let found;
    await ask({ ...data, cwd: about.cwd }, (result) => {
      found = result;
      return result;
    });
    if (found?.result) return { data: found.result };
    if (!found?.operations) return;
    const { runThrough } = require("packages/coding-agent/operations");
    return { data: await runThrough(found.operations, data.command, about.cwd, { signal: controller.signal }) };
  },
};

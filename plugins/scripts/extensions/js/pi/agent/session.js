// `AgentSession`: an agent with a saved conversation, extensions, retries and compaction.
const { setTimeout: sleep } = require("node:timers/promises");
const { isRetryableAssistantError } = require("libraries/pi-ai");
const { describe, warn } = require("errors");
const { userMessage } = require("pi/agent/agent");
const { promptOptions, buildPrompt } = require("pi/agent/prompt");
const { wrapRegisteredTools } = require("pi/agent/runner");
const { SessionState } = require("pi/agent/state");
const compaction = require("packages/coding-agent/compaction");
const { textOf } = require("pi/messages");

const customMessage = (fields) => ({ ...fields, role: "custom", timestamp: Date.now() });

class AgentSession extends SessionState {
  isCompacting = false;
  #startEvent;
  /** The run in progress, which lasts through its retries. */
  #run;
  /** For the next prompt. */
  #waiting = [];
  #turnIndex = 0;

  constructor(options) {
    super(options);
    this.#startEvent = options.sessionStartEvent ?? { type: "session_start", reason: "startup" };
    this.agent.subscribe((event) => this.#follow(event));
    this.agent.prepareRequest = () => this.#nextRequest();
    this.state.systemPrompt = buildPrompt(this.#promptOptions());
  }

  get isStreaming() {
    return this.#run !== undefined;
  }

  get isIdle() {
    return !this.isStreaming;
  }

  async bindExtensions(bindings = {}) {
    this.extensionRunner.bindings = bindings;
    await this.extensionRunner.emit(this.#startEvent);
  }

  async prompt(given, { images, streamingBehavior, expandPromptTemplates = true, source, preflightResult } = {}) {
    const runner = this.extensionRunner;
    const [, name, rest] = (expandPromptTemplates && /^\/(\S+)\s*(.*)$/s.exec(given)) || [];
    const command = runner.getRegisteredCommands().find((it) => it.name === name);
    await command?.handler(rest, runner.createContext());
    const isHandled = ({ action }) => action === "handled";
    const input = { type: "input", text: given, images, source: source ?? "interactive", streamingBehavior };
    if (command || isHandled(await runner.amend(input, isHandled))) return preflightResult?.("handled");
    if (this.#run && !streamingBehavior) throw new Error("The agent is running. Set streamingBehavior to queue this.");
    preflightResult?.(this.#run ? "queued" : "started");
    const message = userMessage(input.text, input.images);
    if (this.#run) this.#queue(streamingBehavior, message);
    else await this.#start(message, { messageType: "user", prompt: input.text, images: input.images });
  }

  async steer(text, images) {
    return this.#queue("steer", userMessage(text, images));
  }

  async followUp(text, images) {
    return this.#queue("followUp", userMessage(text, images));
  }

  sendUserMessage(content, { deliverAs, expandPromptTemplates = false } = {}) {
    const images = [content].flat().filter(({ type }) => type === "image");
    const options = { images, streamingBehavior: deliverAs, expandPromptTemplates, source: "extension" };
    return this.prompt(textOf(content), options);
  }

  async sendCustomMessage(fields, { triggerTurn, deliverAs = "steer" } = {}) {
    const message = customMessage(fields);
    if (deliverAs === "nextTurn") this.#waiting.push(message);
    else if (this.#run) this.#queue(deliverAs, message);
    else if (triggerTurn) await this.#start(message, { messageType: "custom", message });
    else {
      this.messages.push(message);
      for (const type of ["message_start", "message_end"]) await this.#follow({ type, message });
    }
  }

  getSteeringMessages() {
    return this.agent.queues.steering.map(({ content }) => textOf(content));
  }

  getFollowUpMessages() {
    return this.agent.queues.followUp.map(({ content }) => textOf(content));
  }

  clearQueue() {
    const queued = this.#queued();
    this.agent.clearAllQueues();
    return queued;
  }

  async abort() {
    this.#run?.controller.abort();
    this.agent.abort();
    await this.waitForIdle();
  }

  async waitForIdle() {
    await this.#run?.promise;
  }

  dispose() {
    this.#run?.controller.abort();
    super.dispose();
  }

  async compact(instructions, reason = "manual") {
    const settings = this.settingsManager.getCompactionSettings();
    const preparation = compaction.prepareCompaction(this.sessionManager.getBranch(), settings);
    if (!preparation) throw new Error("The conversation is too short to compact.");
    this.isCompacting = true;
    this.announce({ type: "compaction_start", reason });
    let result;
    try {
      const { model, agent } = this;
      const options = { model, instructions, signal: agent.signal, stream: agent.streamFunction };
      result = await compaction.compactWith(preparation, options);
      const { summary, firstKeptEntryId, tokensBefore, details, usage } = result;
      this.sessionManager.appendCompaction(summary, firstKeptEntryId, tokensBefore, details, false, usage);
      this.refreshContext();
      return result;
    } finally {
      this.isCompacting = false;
      this.announce({ type: "compaction_end", reason, result, aborted: false, willRetry: false });
    }
  }

  #queued() {
    return { steering: this.getSteeringMessages(), followUp: this.getFollowUpMessages() };
  }

  #queue(way, message) {
    this.agent[way](message);
    this.announce({ type: "queue_update", ...this.#queued() });
    return "queued";
  }

  #promptOptions() {
    const tools = this.toolbox.active().map(({ definition }) => definition);
    return promptOptions(this.cwd, this.resourceLoader, tools);
  }

  async #start(message, fields) {
    this.#run = { controller: new AbortController(), ...Promise.withResolvers() };
    const { controller, resolve } = this.#run;
    try {
      const [systemPromptOptions, messages] = [this.#promptOptions(), [message, ...this.#waiting.splice(0)]];
      const event = { type: "before_agent_start", ...fields, systemPromptOptions };
      Object.defineProperty(event, "systemPrompt", { get: () => buildPrompt(systemPromptOptions), enumerable: true });
      await this.extensionRunner.emit(event, (result) => {
        if (result.message) messages.push(customMessage(result.message));
        if (result.systemPrompt !== undefined) systemPromptOptions.forceSystemPrompt = result.systemPrompt;
      });
      this.state.systemPrompt = event.systemPrompt;
      if (!controller.signal.aborted) await this.agent.prompt(messages);
      await this.#goOn(controller.signal);
    } finally {
      this.#run = undefined;
      resolve();
    }
    await this.#follow({ type: "agent_settled", aborted: controller.signal.aborted });
  }

  #willRetry() {
    const [{ enabled, maxRetries }, last] = [this.settingsManager.getRetrySettings(), this.messages.at(-1)];
    return (
      enabled &&
      (this.#run?.retries ?? 0) < maxRetries &&
      last?.stopReason === "error" &&
      isRetryableAssistantError(last)
    );
  }

  /** Tries again after a passing failure, and answers what was queued as the run ended. */
  async #goOn(signal) {
    while (!signal.aborted) {
      if (this.#willRetry()) {
        const { maxRetries: maxAttempts, baseDelayMs } = this.settingsManager.getRetrySettings();
        const attempt = (this.#run.retries ?? 0) + 1;
        const [delayMs, { errorMessage }] = [baseDelayMs * 2 ** (attempt - 1), this.messages.pop()];
        this.#run.retries = attempt;
        this.announce({ type: "auto_retry_start", attempt, maxAttempts, delayMs, errorMessage });
        if (await sleep(delayMs, false, { signal }).catch(() => true)) return;
        await this.agent.continue();
        this.announce({ type: "auto_retry_end", attempt, success: !this.state.errorMessage });
      } else if (this.agent.hasQueuedMessages() && !this.state.errorMessage) await this.agent.continue();
      else return;
    }
  }

  /** The tools, the model and the conversation can each have changed since the last request. */
  async #nextRequest() {
    const { tokens, contextWindow } = this.getContextUsage();
    const settings = this.settingsManager.getCompactionSettings();
    const isFull = compaction.shouldCompact(tokens, contextWindow, settings);
    if (isFull && compaction.prepareCompaction(this.sessionManager.getBranch(), settings)) {
      await this.compact(undefined, "threshold").catch((error) => warn(describe(error)));
    }
    this.state.tools = wrapRegisteredTools(this.toolbox.active(), this.extensionRunner);
    const { systemPrompt, messages, tools, model, thinkingLevel } = this.state;
    return { context: { systemPrompt, messages: [...messages], tools }, model, thinkingLevel };
  }

  async #follow(event) {
    const { type, message } = event;
    if (type === "agent_start") this.#turnIndex = 0;
    const turn = type.startsWith("turn_") && { turnIndex: type === "turn_end" ? this.#turnIndex++ : this.#turnIndex };
    const heard = await this.extensionRunner.amend({ ...event, ...turn });
    if (type === "message_end") this.sessionManager.appendMessage(Object.assign(message, heard.message));
    this.announce(type === "agent_end" ? { ...event, willRetry: this.#willRetry() } : event);
  }
}

module.exports = { AgentSession };

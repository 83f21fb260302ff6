// `Agent`: a conversation, its queues and its listeners around the loop.
const { getCurrentSystemPrompt } = require("libraries/pi-ai");
const { runAgentLoop } = require("pi/agent/loop");

const MODEL_ROLES = ["system", "user", "assistant", "toolResult"];
/** The fields that the loop gets as they are. */
const OPTIONS = `convertToLlm transformContext getApiKey onPayload onResponse beforeToolCall afterToolCall finishTurn
  prepareRequest sessionId thinkingBudgets toolExecution`.split(/\s+/);

const userMessage = (text, images = []) => ({
  role: "user",
  content: [{ type: "text", text }, ...images],
  timestamp: Date.now(),
});

const take = (queue, mode) => queue.splice(0, mode === "all" ? queue.length : 1);

class Agent {
  steeringMode = "one-at-a-time";
  followUpMode = "one-at-a-time";
  toolExecution = "parallel";
  convertToLlm = (messages) => messages.filter(({ role }) => MODEL_ROLES.includes(role));
  queues = { steering: [], followUp: [] };
  #listeners = new Set();
  #run;

  constructor({ initialState = {}, streamFn, ...options } = {}) {
    const { messages = [], tools = [], systemPrompt, model, thinkingLevel = "off" } = initialState;
    Object.assign(this, Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)));
    this.streamFunction = streamFn;
    this.state = {
      systemPrompt: systemPrompt ?? getCurrentSystemPrompt(messages),
      model,
      thinkingLevel,
      tools: [...tools],
      messages: messages.filter(({ role }) => role !== "system"),
      isStreaming: false,
      pendingToolCalls: new Set(),
    };
  }

  subscribe(listener) {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  steer(message) {
    this.queues.steering.push(message);
  }

  followUp(message) {
    this.queues.followUp.push(message);
  }

  clearSteeringQueue() {
    this.queues.steering.length = 0;
  }

  clearFollowUpQueue() {
    this.queues.followUp.length = 0;
  }

  clearAllQueues() {
    this.clearSteeringQueue();
    this.clearFollowUpQueue();
  }

  peekQueuedMessages() {
    return [...this.queues.steering, ...this.queues.followUp];
  }

  hasQueuedMessages() {
    return this.peekQueuedMessages().length > 0;
  }

  get signal() {
    return this.#run?.controller.signal;
  }

  abort() {
    this.#run?.controller.abort();
  }

  async waitForIdle() {
    await this.#run?.promise;
  }

  reset() {
    Object.assign(this.state, { messages: [], errorMessage: undefined });
    this.clearAllQueues();
  }

  prompt(input, images) {
    return this.#start(typeof input === "string" ? [userMessage(input, images)] : [input].flat());
  }

  async continue() {
    const isAnswered = (this.state.messages.at(-1)?.role ?? "assistant") === "assistant";
    if (isAnswered && !this.hasQueuedMessages()) throw new Error("Nothing to continue from. Send a prompt first.");
    const needsFollowUp = isAnswered && this.queues.steering.length === 0;
    return this.#start(needsFollowUp ? take(this.queues.followUp, this.followUpMode) : []);
  }

  async #start(prompts) {
    if (this.#run) throw new Error("The agent is running. Steer it, queue a follow-up, or wait until it is idle.");
    const { systemPrompt, messages, tools, model, thinkingLevel } = this.state;
    this.#run = { controller: new AbortController(), ...Promise.withResolvers() };
    const { signal } = this;
    const config = {
      ...Object.fromEntries(OPTIONS.map((name) => [name, this[name]])),
      model,
      reasoning: thinkingLevel === "off" ? undefined : thinkingLevel,
      getSteeringMessages: () => take(this.queues.steering, this.steeringMode),
      getFollowUpMessages: () => take(this.queues.followUp, this.followUpMode),
      prepareNextTurn: (turn) => this.prepareNextTurnWithContext?.(turn, signal) ?? this.prepareNextTurn?.(signal),
    };
    Object.assign(this.state, { isStreaming: true, errorMessage: undefined });
    try {
      const emit = (event) => this.#emit(event, signal);
      await runAgentLoop(prompts, { systemPrompt, messages, tools }, config, emit, signal, this.streamFunction);
    } finally {
      Object.assign(this.state, { isStreaming: false, streamingMessage: undefined });
      this.#run.resolve();
      this.#run = undefined;
    }
  }

  async #emit(event, signal) {
    const [{ state }, { type, message, toolCallId }] = [this, event];
    if (type.startsWith("message_")) state.streamingMessage = type === "message_end" ? undefined : message;
    if (type === "message_end") state.messages.push(message);
    if (type === "turn_end") state.errorMessage = message.errorMessage;
    if (type === "tool_execution_start") state.pendingToolCalls.add(toolCallId);
    if (type === "tool_execution_end") state.pendingToolCalls.delete(toolCallId);
    for (const listener of [...this.#listeners]) await listener(event, signal);
  }
}

module.exports = { Agent, userMessage };

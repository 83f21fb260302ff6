// What an `AgentSession` has and is set to: its conversation, its model and its tools. Its subclass runs it.
const ai = require("libraries/pi-ai");
const { guarded } = require("errors");
const { Agent } = require("pi/agent/agent");
const { ExtensionRunner } = require("pi/agent/runner");
const { Toolbox } = require("pi/agent/toolbox");
const { convertToLlm } = require("packages/coding-agent/conversation");
const { contextTokens } = require("packages/coding-agent/compaction");
const { textOf } = require("pi/messages");

class SessionState {
  #listeners = new Set();

  constructor(options) {
    const { cwd, sessionManager, settingsManager, resourceLoader, modelRuntime, scopedModels = [] } = options;
    Object.assign(this, { cwd, sessionManager, settingsManager, resourceLoader, modelRuntime, scopedModels });
    this.extensionRunner = new ExtensionRunner(resourceLoader.getExtensions().extensions, this);
    this.toolbox = new Toolbox(cwd, this.extensionRunner, options);
    this.agent = new Agent({
      ...this.extensionRunner.agentHooks(),
      convertToLlm,
      initialState: { model: options.model, thinkingLevel: options.thinkingLevel },
      streamFn: (...given) => modelRuntime.streamSimple(...given),
      sessionId: this.sessionId,
    });
    this.refreshContext();
  }

  subscribe(listener) {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  announce(event) {
    for (const listener of [...this.#listeners]) guarded(listener, event);
  }

  dispose() {
    this.agent.abort();
    this.#listeners.clear();
    ai.cleanupSessionResources(this.sessionId);
  }

  refreshContext() {
    this.state.messages = this.sessionManager.buildSessionContext().messages;
  }

  setSessionName(name) {
    this.sessionManager.appendSessionInfo(name);
    this.announce({ type: "session_info_changed", name });
  }

  async setModel(model) {
    this.state.model = model;
    this.sessionManager.appendModelChange(model.provider, model.id);
    this.setThinkingLevel(this.thinkingLevel);
  }

  setThinkingLevel(wanted) {
    const level = ai.clampThinkingLevel(this.model, wanted);
    if (level === this.thinkingLevel) return;
    this.state.thinkingLevel = level;
    this.sessionManager.appendThinkingLevelChange(level);
    this.announce({ type: "thinking_level_changed", level });
  }

  getAvailableThinkingLevels() {
    return ai.getSupportedThinkingLevels(this.model);
  }

  supportsThinking() {
    return Boolean(this.model.reasoning);
  }

  setSteeringMode(mode) {
    this.agent.steeringMode = mode;
  }

  setFollowUpMode(mode) {
    this.agent.followUpMode = mode;
  }

  getActiveToolNames() {
    return this.toolbox.active().map(({ definition }) => definition.name);
  }

  setActiveToolsByName(names) {
    this.toolbox.activate(names);
  }

  getAllTools() {
    return this.toolbox.all().map(({ definition, sourceInfo }) => {
      const { name, description, parameters, promptGuidelines, exposure = "direct" } = definition;
      return { name, description, parameters, promptGuidelines, exposure, sourceInfo };
    });
  }

  getToolDefinition(name) {
    return this.toolbox.all().find(({ definition }) => definition.name === name)?.definition;
  }

  hasExtensionHandlers(type) {
    return this.extensionRunner.hasHandlers(type);
  }

  getLastAssistantText() {
    return textOf(this.messages.findLast(({ role }) => role === "assistant")?.content ?? "").trim() || undefined;
  }

  getContextUsage() {
    const [tokens, { contextWindow }] = [contextTokens(this.messages), this.model];
    return { tokens, contextWindow, percent: (tokens / contextWindow) * 100 };
  }

  getSessionStats() {
    const all = this.sessionManager.getEntries().flatMap(({ message }) => message ?? []);
    const by = (role) => all.filter((message) => message.role === role);
    const sum = (pick) => by("assistant").reduce((total, message) => total + (pick(message) ?? 0), 0);
    const tokens = ["input", "output", "cacheRead", "cacheWrite"].map((it) => [it, sum(({ usage }) => usage?.[it])]);
    return {
      sessionFile: this.sessionFile,
      sessionId: this.sessionId,
      userMessages: by("user").length,
      assistantMessages: by("assistant").length,
      toolCalls: sum(({ content }) => content.filter(({ type }) => type === "toolCall").length),
      toolResults: by("toolResult").length,
      totalMessages: all.length,
      tokens: { ...Object.fromEntries(tokens), total: tokens.reduce((total, [, count]) => total + count, 0) },
      cost: sum(({ usage }) => usage?.cost?.total),
      contextUsage: this.getContextUsage(),
    };
  }
}

const FIELDS = {
  state: ({ agent }) => agent.state,
  model: ({ state }) => state.model,
  thinkingLevel: ({ state }) => state.thinkingLevel,
  messages: ({ state }) => state.messages,
  systemPrompt: ({ state }) => state.systemPrompt,
  steeringMode: ({ agent }) => agent.steeringMode,
  followUpMode: ({ agent }) => agent.followUpMode,
  pendingMessageCount: ({ agent }) => agent.peekQueuedMessages().length,
  sessionId: ({ sessionManager }) => sessionManager.getSessionId(),
  sessionFile: ({ sessionManager }) => sessionManager.getSessionFile(),
  sessionName: ({ sessionManager }) => sessionManager.getSessionName(),
  promptTemplates: ({ resourceLoader }) => resourceLoader.getPrompts().prompts,
};
for (const [name, read] of Object.entries(FIELDS)) {
  Object.defineProperty(SessionState.prototype, name, {
    get() {
      return read(this);
    },
  });
}

module.exports = { SessionState };

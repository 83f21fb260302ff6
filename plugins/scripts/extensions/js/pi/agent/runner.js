// Takes the events of an extension's agent to that agent's own extensions.
const { describe, warn } = require("errors");

/** With nobody to ask, a dialog gives no answer, and nothing is shown. */
const NO_UI = new Proxy(
  { confirm: async () => false, onTerminalInput: () => () => {}, getEditorText: () => "", getAllThemes: () => [] },
  {
    get(own, name) {
      if (name === "theme") return require("pi/theme").theme;
      if (["select", "input", "editor", "custom"].includes(name)) return async () => undefined;
      return name === "then" ? undefined : (own[name] ?? (() => {}));
    },
  },
);

class ExtensionRunner {
  /** What `bindExtensions` was given. */
  bindings = {};

  constructor(extensions, session) {
    Object.assign(this, { extensions, session });
  }

  hasHandlers(type) {
    return this.extensions.some(({ handlers }) => handlers.get(type)?.length > 0);
  }

  getAllRegisteredTools() {
    return this.extensions.toReversed().flatMap(({ tools }) => [...tools.values()]);
  }

  getRegisteredCommands() {
    return this.extensions.flatMap(({ commands }) => [...commands.values()]);
  }

  createContext() {
    const { session, bindings } = this;
    return {
      ui: bindings.uiContext ?? NO_UI,
      hasUI: bindings.uiContext !== undefined,
      mode: bindings.mode ?? "print",
      cwd: session.cwd,
      sessionManager: session.sessionManager,
      modelRegistry: require("pi/models").modelRegistry,
      model: session.model,
      scopedModels: session.scopedModels,
      thinkingLevel: session.thinkingLevel,
      signal: session.agent.signal,
      isIdle: () => session.isIdle,
      isProjectTrusted: () => session.settingsManager.isProjectTrusted(),
      hasPendingMessages: () => session.agent.hasQueuedMessages(),
      getContextUsage: () => session.getContextUsage(),
      getSystemPrompt: () => session.systemPrompt,
      waitForIdle: () => session.waitForIdle(),
      abort: () => void session.abort(),
      shutdown: () => bindings.shutdownHandler?.(),
      compact({ customInstructions, onComplete, onError = (error) => warn(describe(error)) } = {}) {
        session.compact(customInstructions).then(onComplete, onError);
      },
    };
  }

  /** Gives `take` what each handler returns, until that returns true. A guard that throws blocks its call. */
  async emit(event, take) {
    for (const { path, handlers } of this.extensions) {
      for (const handler of handlers.get(event.type) ?? []) {
        try {
          const result = await handler(event, this.createContext());
          if (result && take?.(result) === true) return;
        } catch (error) {
          if (event.type === "tool_call") throw error;
          const report = this.bindings.onError ?? (() => warn(describe(error)));
          report({ extensionPath: path, event: event.type, error: String(error?.message ?? error) });
        }
      }
    }
  }

  /** Gives the event with the changes that the handlers have returned. */
  async amend(event, isFinal = () => false) {
    const given = (result) => Object.entries(result).filter(([, value]) => value !== undefined);
    await this.emit(event, (result) => isFinal(Object.assign(event, Object.fromEntries(given(result)))));
    return event;
  }

  /** The options of an `Agent` that let the handlers change what it sends and does. */
  agentHooks() {
    const ofCall = ({ toolCall, args }) => ({ toolCallId: toolCall.id, toolName: toolCall.name, input: args });
    return {
      beforeToolCall: (call) => this.amend({ type: "tool_call", ...ofCall(call) }, ({ block }) => Boolean(block)),
      afterToolCall: async ({ result, isError, ...call }) => {
        const event = await this.amend({ ...result, isError, type: "tool_result", ...ofCall(call) });
        return { content: event.content, details: event.details, isError: event.isError };
      },
      transformContext: async (all) => {
        const isSystem = ({ role }) => role === "system";
        const { messages } = await this.amend({ type: "context", messages: all.filter((it) => !isSystem(it)) });
        const whole = [...all.filter(isSystem), ...messages];
        return (await this.amend({ type: "context_with_system", messages: whole })).messages;
      },
    };
  }
}

function wrapRegisteredTool({ definition }, runner) {
  const { name, label, description, parameters, prepareArguments, executionMode } = definition;
  const execute = (id, input, signal, onUpdate) =>
    definition.execute(id, input, signal, onUpdate, runner.createContext());
  return { name, label, description, parameters, prepareArguments, executionMode, execute };
}

module.exports = {
  ExtensionRunner,
  wrapRegisteredTool,
  wrapRegisteredTools: (tools, runner) => tools.map((tool) => wrapRegisteredTool(tool, runner)),
};

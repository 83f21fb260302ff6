// The `ctx` that handlers, tools and commands are given.
const { about, now, need } = require("host");

const step =
  (name) =>
  (...given) =>
    require("pi/steps")[name](...given);

/** Its fields are its own, since extensions copy it by spreading. */
const forEvent = (request) => ({
  mode: about.mode,
  hasUI: about.mode !== "print",
  cwd: about.cwd,
  scopedModels: [],
  get ui() {
    return require("pi/ui").ui;
  },
  get sessionManager() {
    return require("pi/session").sessionManager;
  },
  get modelRegistry() {
    return require("pi/models").modelRegistry;
  },
  get model() {
    return now("model");
  },
  get thinkingLevel() {
    return now("session").more.thinkingLevel;
  },
  get signal() {
    return request.controller?.signal;
  },
  isIdle: () => !now("session").isRunning,
  isProjectTrusted: () => now("session").more.isTrusted,
  hasPendingMessages: () => now("session").more.hasQueued,
  getSystemPrompt: () => now("systemPrompt"),
  getContextUsage() {
    const [{ tokens }, { contextWindow }] = [now("session"), now("model")];
    return { tokens, contextWindow, percent: (tokens / contextWindow) * 100 };
  },
  abort() {
    need("prompt");
    now("abort");
  },
  shutdown: step("shutdown"),
  compact: step("compact"),
});

const forCommand = (request) =>
  Object.assign(forEvent(request), {
    navigateTree: step("navigateTree"),
    getSystemPromptOptions: () => require("pi/answers").promptOptions(),
    waitForIdle: step("waitForIdle"),
    reload: step("reload"),
    newSession: step("newSession"),
    fork: step("fork"),
    switchSession: step("switchSession"),
  });

module.exports = { forEvent, forCommand };

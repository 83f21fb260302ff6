// `createAgentSession`: fills in what the extension has left out, and connects the agent's extensions to it.
const { about, now } = require("host");
const { describe, warn } = require("errors");
const { clampThinkingLevel } = require("libraries/pi-ai");
const { AgentSession } = require("pi/agent/session");
const { ModelRuntime } = require("packages/coding-agent/model-runtime");
const { DefaultResourceLoader } = require("packages/coding-agent/resources");
const { SessionManager } = require("packages/coding-agent/session-manager");
const { SettingsManager } = require("packages/coding-agent/settings");

function actionsOf(session) {
  const { sessionManager: entries, modelRuntime, extensionRunner } = session;
  const report = (error) => warn(describe(error));
  return {
    sendMessage: (...given) => void session.sendCustomMessage(...given).catch(report),
    sendUserMessage: (...given) => void session.sendUserMessage(...given).catch(report),
    appendEntry: (type, data) => void entries.appendCustomEntry(type, data),
    appendUsage: ({ kind, provider, model, usage, note }) =>
      void entries.appendUsage(kind, provider, model, usage, note),
    setSessionName: (name) => session.setSessionName(name),
    getSessionName: () => session.sessionName,
    setLabel: (id, label) => void entries.appendLabelChange(id, label),
    getActiveTools: () => session.getActiveToolNames(),
    getAllTools: () => session.getAllTools(),
    setActiveTools: (names) => session.setActiveToolsByName(names),
    getCommands: () => extensionRunner.getRegisteredCommands().map((command) => ({ ...command, source: "extension" })),
    getSettings: () => session.settingsManager.getSettings(),
    setModel: (model) => session.setModel(model).then(() => true),
    getThinkingLevel: () => session.thinkingLevel,
    setThinkingLevel: (level) => session.setThinkingLevel(level),
    registerProvider: (name, config) => modelRuntime.registerProvider(name, config),
    unregisterProvider: (name) => modelRuntime.unregisterProvider(name),
  };
}

async function createAgentSessionServices(options) {
  const { cwd, agentDir = require("places").agentDir, modelRuntime = new ModelRuntime() } = options;
  const { settingsManager = SettingsManager.create(cwd, agentDir), resourceLoaderOptions } = options;
  const resourceLoader =
    options.resourceLoader ?? new DefaultResourceLoader({ ...resourceLoaderOptions, cwd, agentDir });
  if (!options.resourceLoader) await resourceLoader.reload();
  const { runtime } = resourceLoader.getExtensions();
  for (const [name, value] of options.extensionFlagValues ?? []) runtime.flagValues.set(name, value);
  for (const { name, config } of runtime.pendingProviderRegistrations.splice(0)) {
    modelRuntime.registerProvider(name, config);
  }
  return { cwd, agentDir, settingsManager, modelRuntime, resourceLoader, diagnostics: [] };
}

/** Unless it is given a model or resumes with one, it has that of the user's session. */
async function createAgentSession(options = {}) {
  const cwd = options.cwd ?? options.sessionManager?.getCwd() ?? about.cwd;
  const services = await createAgentSessionServices({ ...options, cwd });
  const sessionManager = options.sessionManager ?? SessionManager.create(cwd);
  const saved = sessionManager.buildSessionContext();
  const savedModel = saved.model && services.modelRuntime.getModel(saved.model.provider, saved.model.modelId);
  const model = options.model ?? savedModel ?? now("model");
  const usual = savedModel ? saved.thinkingLevel : now("session").more.thinkingLevel;
  const thinkingLevel = clampThinkingLevel(model, options.thinkingLevel ?? usual);
  sessionManager.appendModelChange(model.provider, model.id);
  sessionManager.appendThinkingLevelChange(thinkingLevel);

  const session = new AgentSession({ ...options, ...services, sessionManager, model, thinkingLevel });
  const extensionsResult = services.resourceLoader.getExtensions();
  Object.assign(extensionsResult.runtime, actionsOf(session));
  return { session, extensionsResult };
}

module.exports = {
  createAgentSession,
  createAgentSessionServices,
  createAgentSessionFromServices: ({ services, ...options }) => createAgentSession({ ...services, ...options }),
};

// Choosing models, and `ctx.modelRegistry`.
const { now, need } = require("host");
const { lazily } = require("node/lazy");

const reference = (model) => `${model.provider}/${model.id}`;

function getAvailable() {
  try {
    return now("models");
  } catch (error) {
    // A run that only tries the extension has no session.
    if (error.code === "ENOENT") return [];
    throw error;
  }
}

const find = (provider, id) => getAvailable().find((model) => model.provider === provider && model.id === id);
const hasProvider = (provider) => getAvailable().some((model) => model.provider === provider);
const ofType = (type, provider) =>
  getAvailable().filter((model) => type === "chat" && (provider ?? model.provider) === model.provider);

/** A handle, unless the key is the extension's own. */
const keyOf = async (provider) => (hasProvider(provider) ? require("pi/providers").keyOf(provider) : undefined);

async function getApiKeyAndHeaders({ provider, id }) {
  const apiKey = await keyOf(provider);
  if (!apiKey)
    return { ok: false, error: `The provider ${provider} has no key. Run \`pinion auth login ${provider}\`.` };
  return { ok: true, apiKey, baseUrl: find(provider, id)?.baseUrl || undefined };
}

const providers = lazily(
  "pi/providers",
  "registerProvider unregisterProvider registerVirtualModel unregisterVirtualModel",
);
const { streamSimple, complete } = lazily("pi/inference", "streamSimple complete");

const modelRegistry = {
  ...providers,
  find,
  getAvailable,
  getAll: getAvailable,
  getModelsOfType: ofType,
  getAvailableOfType: async (...given) => ofType(...given),
  findOfType: (type, provider, id) => ofType(type, provider).find((model) => model.id === id),
  getModelOfType: (...given) => modelRegistry.findOfType(...given),
  hasConfiguredAuth: (model) => hasProvider(model.provider),
  getProviderAuthStatus: (provider) => ({ configured: hasProvider(provider) }),
  getProviderDisplayName: (provider) => provider,
  getApiKey: (model) => keyOf(model.provider),
  getApiKeyForProvider: keyOf,
  getApiKeyAndHeaders,
  getProviderAuth: (provider) => keyOf(provider).then((apiKey) => apiKey && { auth: { apiKey } }),
  getProvider: (id) =>
    hasProvider(id)
      ? { id, name: id, getModels: () => ofType("chat", id), stream: streamSimple, streamSimple }
      : undefined,
  // The host picks the form of a credential, so no extension has to.
  isUsingOAuth: () => false,
  // The host reads the models again when their files change, and reports what is wrong with them.
  refresh: async () => ({ aborted: false, errors: new Map() }),
  getError: () => undefined,
  getRegisteredProviderConfig: (name) => require("pi/providers").configs.get(name),
  getRegisteredProviderIds: () => [...require("pi/providers").configs.keys()],
  getRegisteredNativeProvider: () => undefined,
  stream: streamSimple,
  streamSimple,
  complete,
  completeSimple: complete,
};

module.exports = {
  ...providers,
  complete,
  find,
  modelRegistry,
  async setModel(model) {
    need("model");
    if (!find(model.provider, model.id)) return false;
    now("select", reference(model));
    return true;
  },
  getThinkingLevel: () => now("session").more.thinkingLevel,
  setThinkingLevel(level) {
    need("model");
    now("select", `${reference(now("model"))}:${level}`);
  },
};

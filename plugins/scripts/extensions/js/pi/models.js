// Choosing and asking models, and adding providers.
const { now, begin, need, may, unlessAborted } = require("host");
const { stubs, unsupported, withStubs } = require("errors");
const { additions, changed } = require("pi/registry");

const NO_KEYS = "An extension gets no model's key. ctx.modelRegistry.complete asks a model without one.";

const reference = (model) => `${model.provider}/${model.id}`;
const getAvailable = () => now("models");
const find = (provider, id) => getAvailable().find((model) => model.provider === provider && model.id === id);

/** A failure is an answer too. */
async function complete(model, { systemPrompt = "", messages = [], tools }, { maxTokens, signal, reasoning } = {}) {
  if (tools?.length) throw unsupported("tools in a question to a model");
  need("model");
  const name = reference(model) + (reasoning && model.reasoning ? `:${reasoning}` : "");
  const asking = unlessAborted(begin("model", { model: name, systemPrompt, messages, maxTokens }), signal);
  const answer = await asking.catch((error) => ({
    content: [],
    stopReason: signal?.aborted ? "aborted" : "error",
    errorMessage: error?.message,
  }));
  const usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, ...answer.usage };
  usage.totalTokens = usage.input + usage.output + usage.cacheRead + usage.cacheWrite;
  require("packages/ai").calculateCost(model, usage);
  return {
    role: "assistant",
    api: model.api,
    provider: model.provider,
    model: model.id,
    ...answer,
    usage,
    timestamp: Date.now(),
  };
}

function resolved(value) {
  if (value.startsWith("!")) throw unsupported("a !command in a provider");
  return value.replace(/\$\{(\w+)\}|\$(\w+)/g, (_, braced, bare) => process.env[braced ?? bare] ?? "");
}

function registerProvider(name, config) {
  const code =
    typeof name === "string" ? ["streamSimple", "oauth", "refreshModels"].find((key) => config[key]) : "an object";
  if (code) return void unsupported(`pi.registerProvider with ${code}`, "A provider plugin can speak another API.");
  if (!config.models) return void unsupported("pi.registerProvider to change a provider", "models.json can do that.");
  const { api, baseUrl, apiKey, authHeader, headers = {} } = config;
  const models = config.models.map((model) => ({ api, baseUrl, ...model }));
  if (!models.every((model) => may(`http:${model.baseUrl}`))) return;
  const key = apiKey && (/^[A-Z][A-Z0-9_]+$/.test(apiKey) ? (process.env[apiKey] ?? apiKey) : resolved(apiKey));
  const values = Object.entries(headers).map(([header, value]) => [header, resolved(value)]);
  additions.providers[name] = { models, apiKey: key || undefined, authHeader, headers: Object.fromEntries(values) };
  changed();
}

function unregisterProvider(name) {
  delete additions.providers[name];
  changed();
}

module.exports = {
  complete,
  find,
  registerProvider,
  unregisterProvider,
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
  modelRegistry: withStubs("ctx.modelRegistry", {
    ...stubs("ctx.modelRegistry", "getApiKey getApiKeyAndHeaders getApiKeyForProvider getProviderAuth", NO_KEYS),
    find,
    getAvailable,
    getAll: getAvailable,
    hasConfiguredAuth: (model) => find(model.provider, model.id) !== undefined,
    complete,
    completeSimple: complete,
    registerProvider,
    unregisterProvider,
  }),
};

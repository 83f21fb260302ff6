// `ModelRuntime` and `ModelRegistry`: the models of the user's session, and those that only one agent is to have.
const { stubs } = require("errors");
const { modelRegistry: session } = require("pi/models");
const { LEVELS } = require("pi/program/arguments");

const NO_COST = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

const reference = ({ provider, id }) => `${provider}/${id}`;

class ModelRuntime {
  #providers = new Map();
  #keys = new Map();

  constructor() {
    Object.assign(this, stubs("ModelRuntime", "login logout", "The user signs in with /login."));
    Object.assign(this, stubs("ModelRuntime", "classify generateImages", "pinion supports only chat models."));
  }

  static create = async () => new ModelRuntime();

  /** One that the extension has given to the user's session is known already, with its key. */
  registerProvider(name, config) {
    if (config !== session.getRegisteredProviderConfig(name)) this.#providers.set(name, config);
  }

  registerNativeProvider(provider) {
    const streamSimple = (...given) => provider.streamSimple(...given);
    const isKnown = provider === session.getRegisteredNativeProvider(provider.id);
    if (!isKnown) this.#providers.set(provider.id, { models: provider.getModels(), streamSimple });
  }

  getModels(provider) {
    const own = [...this.#providers].flatMap(([provider, { api, baseUrl, models = [] }]) =>
      models.map((model) => ({ api, baseUrl, cost: NO_COST, ...model, provider })),
    );
    const all = new Map([...session.getAll(), ...own].map((model) => [reference(model), model]));
    return [...all.values()].filter((model) => provider === undefined || model.provider === provider);
  }

  streamSimple(model, context, options = {}) {
    const { streamSimple = require("packages/ai").streamSimple, ...own } = this.#providers.get(model.provider) ?? {};
    const apiKey = options.apiKey ?? this.#keys.get(model.provider) ?? own.apiKey;
    const headers = own.headers ? { ...own.headers, ...options.headers } : options.headers;
    return streamSimple(model, context, { ...options, apiKey, headers });
  }

  stream = (...given) => this.streamSimple(...given);
  complete = (...given) => this.streamSimple(...given).result();
  completeSimple = this.complete;
  getModel = (provider, id) => this.getModels(provider).find((model) => model.id === id);
  getAllModels = (provider) => this.getModels(provider);
  getAvailable = async (provider) => this.getModels(provider);
  getAvailableSnapshot = () => this.getModels();
  getError = () => undefined;
  getAuth = (subject) => session.getProviderAuth(subject.provider ?? subject);
  getProvider = (provider) => session.getProvider(provider);
  getProviderAuthStatus = (provider) => ({ configured: this.hasConfiguredAuth(provider) });
  hasConfiguredAuth = (provider) => this.getModels(provider).length > 0;
  isUsingOAuth = (provider) => session.isUsingOAuth({ provider });
  getRegisteredProviderIds = () => [...this.#providers.keys()];
  getRegisteredProviderConfig = (provider) => this.#providers.get(provider);
  getRegisteredNativeProvider = () => undefined;
  unregisterProvider = (provider) => void this.#providers.delete(provider);
  setRuntimeApiKey = async (provider, key) => void this.#keys.set(provider, key);
  removeRuntimeApiKey = async (provider) => void this.#keys.delete(provider);
  /** The models are read anew for each question. */
  refresh = async () => ({ aborted: false, errors: new Map() });
}

/** Whatever it is made from, it is that of the user's session. */
class ModelRegistry {
  constructor() {
    Object.setPrototypeOf(this, session);
  }
}

/** `text` is an id, `PROVIDER/ID`, a pattern with `*` or a part of a name, and can end in `:LEVEL`. */
function matching(text, models) {
  const [, start, level] = /^(.*):(\w+)$/.exec(text) ?? [];
  const thinkingLevel = LEVELS.includes(level) ? level : undefined;
  const wanted = (thinkingLevel ? start : text).toLowerCase();
  const pattern = new RegExp(`^${wanted.replace(/[^\w*]/g, "\\$&").replaceAll("*", ".*")}$`, "i");
  const tests = [
    (model) => pattern.test(reference(model)),
    (model) => pattern.test(model.id),
    (model) => `${reference(model)} ${model.name}`.toLowerCase().includes(wanted),
  ];
  const found = tests.map((test) => models.filter(test)).find((some) => some.length > 0) ?? [];
  return (wanted.includes("*") ? found : found.slice(0, 1)).map((model) => ({ model, thinkingLevel }));
}

const noMatch = (text) => `No model with an API key matches ${text}. See \`pinion --list-models\`.`;

function resolveCliModel({ cliProvider, cliModel, modelRuntime = new ModelRuntime() }) {
  if (!cliModel) return {};
  return matching(cliModel, modelRuntime.getModels(cliProvider))[0] ?? { error: noMatch(cliModel) };
}

async function resolveModelScopeWithDiagnostics(patterns, modelRuntime) {
  const found = patterns.map((pattern) => matching(pattern, modelRuntime.getModels()));
  const lacking = patterns.filter((_, index) => found[index].length === 0);
  return {
    scopedModels: [...new Map(found.flat().map((it) => [reference(it.model), it])).values()],
    diagnostics: lacking.map((pattern) => ({ type: "warning", code: "no-match", message: noMatch(pattern), pattern })),
  };
}

module.exports = { ModelRuntime, ModelRegistry, resolveCliModel, resolveModelScopeWithDiagnostics };

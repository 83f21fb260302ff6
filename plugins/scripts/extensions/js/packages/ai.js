// pi-ai. Its pure parts are the published library's, and whatever asks a model goes through pinion.
const library = () => require("libraries/pi-ai");
const registry = () => require("pi/models").modelRegistry;

/** For each API: its name in `xApi()`, and in `streamX()` if there is one. */
const APIS = {
  "anthropic-messages": ["anthropicMessages", "Anthropic"],
  "azure-openai-responses": ["azureOpenAIResponses", "AzureOpenAIResponses"],
  "bedrock-converse-stream": ["bedrockConverseStream"],
  "google-generative-ai": ["googleGenerativeAI", "Google"],
  "google-interactions": ["googleInteractions"],
  "google-vertex": ["googleVertex", "GoogleVertex"],
  "mistral-conversations": ["mistralConversations", "Mistral"],
  "openai-codex-responses": ["openAICodexResponses", "OpenAICodexResponses"],
  "openai-completions": ["openAICompletions", "OpenAICompletions"],
  "openai-responses": ["openAIResponses", "OpenAIResponses"],
  "pi-messages": ["piMessages"],
};

/** The APIs that the extension speaks itself. Only its own questions reach them. */
const ownApis = new Map();

function streamsOf(api) {
  const stream = (model, ...rest) => require("pi/inference").streamSimple({ ...model, api }, ...rest);
  return { api, stream, streamSimple: stream };
}

const streaming = (way) => (model, context, options) => {
  const provider = ownApis.get(model.api)?.provider;
  if (provider) return provider[way](model, library().normalizeContext(context), options);
  return require("pi/inference").streamSimple(model, context, options);
};
const [stream, streamSimple] = [streaming("stream"), streaming("streamSimple")];

const registerApiProvider = (provider, source) => void ownApis.set(provider.api, { provider, source });
const getApiProvider = (api) => ownApis.get(api)?.provider ?? (api in APIS ? streamsOf(api) : undefined);

function unregisterApiProviders(source) {
  for (const [api, known] of ownApis) if (known.source === source) ownApis.delete(api);
}

function registerFauxProvider(options) {
  const faux = library().createFauxCore(options);
  registerApiProvider(faux, faux);
  return { ...faux, unregister: () => unregisterApiProviders(faux) };
}

function entryPoints([api, [name, alias]]) {
  const streams = streamsOf(api);
  const aliases = alias ? [`stream${alias}`, `streamSimple${alias}`] : [];
  return [[`${name}Api`, () => streams], ...aliases.map((it) => [it, streams.stream])];
}

const getModel = (provider, id) => registry().find(provider, id);
const allModels = () => registry().getAll();
const getModels = (provider) => allModels().filter((model) => model.provider === provider);
const getProviders = () => [...new Set(allModels().map((model) => model.provider))];

const own = {
  get Type() {
    return require("packages/typebox").Type;
  },
  StringEnum: (values, options) => own.Type.Unsafe({ type: "string", enum: [...values], ...options }),

  ...Object.fromEntries(Object.entries(APIS).flatMap(entryPoints)),
  stream,
  streamSimple,
  complete: (...given) => stream(...given).result(),
  completeSimple: (...given) => streamSimple(...given).result(),
  registerApiProvider,
  unregisterApiProviders,
  registerFauxProvider,
  getApiProvider,
  getApiProviders: () => [...new Set([...Object.keys(APIS), ...ownApis.keys()])].map(getApiProvider),
  resetApiProviders: () => ownApis.clear(),
  /** pinion's own cannot be taken out, so there is none to put back. */
  registerBuiltInApiProviders() {},

  getModel,
  getModels,
  getProviders,
  getBuiltinModel: getModel,
  getBuiltinModels: getModels,
  getBuiltinProviders: getProviders,
  // No model's key is in an extension's environment.
  getEnvApiKey: () => undefined,
  findEnvKeys: () => undefined,
  ...require("errors").stubs("pi-ai", "generateImages", "pinion supports only chat models."),
};

/** The library loads only for a name that `members` lacks. */
const withLibrary = (members) =>
  new Proxy(members, {
    get: (_, name) => (name in members || ["then", "__esModule"].includes(name) ? members[name] : library()[name]),
    has: (_, name) => name in members || name in library(),
    ownKeys: () => [...new Set([...Object.keys(members), ...Object.keys(library())])],
    getOwnPropertyDescriptor: (_, name) =>
      Object.getOwnPropertyDescriptor(members, name) ??
      (name in library() ? { value: library()[name], enumerable: true, configurable: true } : undefined),
  });

const whole = withLibrary(own);

/** What `@earendil-works/pi-ai/PATH` gives. Under `api/`, `stream` is that of one API. */
function at(path) {
  const [, api] = /^api\/([^.]+)/.exec(path) ?? [];
  return api in APIS ? withLibrary({ ...own, ...streamsOf(api) }) : whole;
}

module.exports = { at, streamSimple };

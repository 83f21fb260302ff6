// The providers and virtual models that the extension registers, and the requests that pinion passes to them.
const { now, may } = require("host");
const { describe, unsupported, warn } = require("errors");
const { additions, changed } = require("pi/registry");
const { handleFor } = require("pi/keys");

const STATE_ENTRY = "pi.virtual-model-state";
const LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];
const configs = new Map();
const routers = new Map();
/** Marks a model that this module has given to a provider, which it may pass on to one of pinion's adapters. */
const GIVEN = Symbol("given to a provider");

const isServed = (config) => Boolean(config?.streamSimple || config?.oauth);

function resolved(value) {
  if (value.startsWith("!")) throw unsupported("a !command in a provider");
  return value.replace(/\$\{(\w+)\}|\$(\w+)/g, (_, braced, bare) => process.env[braced ?? bare] ?? "");
}

const keyIn = ({ apiKey }) =>
  (apiKey && (/^[A-Z][A-Z0-9_]+$/.test(apiKey) ? process.env[apiKey] : resolved(apiKey))) || undefined;
const headersIn = ({ headers = {} }) =>
  Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, resolved(value)]));
const modelsIn = ({ api, baseUrl, models = [] }) =>
  models.filter((model) => (model.type ?? "chat") === "chat").map((model) => ({ api, baseUrl, ...model }));

function publish(name) {
  const config = configs.get(name) ?? {};
  const virtual = [...routers.values()].filter(({ model }) => model.provider === name).map(({ model }) => model);
  const models = modelsIn(config);
  if (!models.every((model) => !model.baseUrl || may(`http:${model.baseUrl}`))) return;
  const access = isServed(config)
    ? { isServed: true }
    : { apiKey: keyIn(config), authHeader: config.authHeader, headers: headersIn(config) };
  const listed = [...models, ...virtual].map(({ headers, type, provider, ...model }) => model);
  if (listed.length > 0) additions.providers[name] = { models: listed, ...access };
  else delete additions.providers[name];
  changed();
}

function registerProvider(name, config) {
  if (typeof name !== "string") {
    const streamSimple = (...given) => name.streamSimple(...given);
    return registerProvider(name.id, { baseUrl: name.baseUrl, models: [...name.getModels()], streamSimple });
  }
  const whole = { ...configs.get(name), ...config };
  if (!whole.models && !whole.refreshModels) {
    return void unsupported("pi.registerProvider to change a provider", "Use models.json instead.");
  }
  configs.set(name, whole);
  if (whole.oauth) require("pi/sign-in").offer(name, whole.oauth);
  publish(name);
  Promise.resolve(config.refreshModels?.({ allowNetwork: true, signal: new AbortController().signal })).then(
    (models) => models && registerProvider(name, { models }),
    (error) => warn(describe(error)),
  );
}

function unregisterProvider(name) {
  configs.delete(name);
  publish(name);
}

function registerVirtualModel({ route, thinkingLevels = ["off"], ...described }) {
  const thinkingLevelMap = Object.fromEntries(LEVELS.map((it) => [it, thinkingLevels.includes(it) ? it : null]));
  const model = {
    ...described,
    api: "virtual",
    reasoning: thinkingLevels.some((it) => it !== "off"),
    thinkingLevelMap,
  };
  routers.set(`${model.provider}/${model.id}`, { model, route });
  require("pi/events").alsoHear("route");
  publish(model.provider);
}

function unregisterVirtualModel(provider, id) {
  routers.delete(`${provider}/${id}`);
  publish(provider);
}

/** The provider's own key, or else a handle for the one that the user has set up for it. */
async function keyOf(name) {
  const config = configs.get(name);
  const own = config && ((config.oauth && (await require("pi/sign-in").token(name, config.oauth))) ?? keyIn(config));
  return own ?? handleFor(name);
}

async function* served(config, given, context, options) {
  const model = { ...given, ...modelsIn(config).find(({ id }) => id === given.id), [GIVEN]: true };
  const apiKey = await keyOf(model.provider);
  if (!config.streamSimple && apiKey === handleFor(model.provider)) {
    throw new Error(`The provider ${model.provider} requires sign-in. Run /login:${model.provider}.`);
  }
  const bearer = config.authHeader && { authorization: `Bearer ${apiKey}` };
  const headers = { ...headersIn(config), ...bearer, ...options.headers };
  const stream = config.streamSimple ?? require("pi/inference").streamSimple;
  const whole = require("libraries/pi-ai").normalizeContext(context);
  yield* stream(model, whole, { ...options, apiKey, headers });
}

/** What streams a reply of one of this extension's own models. Undefined if the host is to do that. */
function streamOf(model, options) {
  const config = configs.get(model.provider);
  const isOwn = isServed(config) && modelsIn(config).some(({ id, api }) => id === model.id && api === model.api);
  if (!isOwn || model[GIVEN]) return undefined;
  return (context) => {
    const stream = require("libraries/pi-ai").createAssistantMessageEventStream();
    const relay = async () => {
      for await (const event of served(config, model, context, options)) stream.push(event);
      throw new Error(`The provider ${model.provider} ended its reply before it was complete.`);
    };
    // A stream that has had its last event takes no more.
    relay().catch(({ message: errorMessage }) => {
      const error = { ...require("pi/inference").blankReply(model), stopReason: "error", errorMessage };
      stream.push({ type: "error", reason: "error", error });
    });
    return stream;
  };
}

async function provider_request(request, { model, thinkingLevel, sessionId, ...context }) {
  const reasoning = thinkingLevel === "off" ? undefined : thinkingLevel;
  const stream = streamOf(model, { reasoning, sessionId, signal: request.controller.signal })(context);
  for await (const { type, contentIndex, delta } of stream) {
    if (/^(text|thinking)_(start|delta)$/.test(type)) request.update({ details: [{ type, contentIndex, delta }] });
  }
  const reply = await stream.result();
  if (!["error", "aborted"].includes(reply.stopReason)) return reply;
  const { isContextOverflow, isRetryableAssistantError } = require("libraries/pi-ai");
  const failure = isContextOverflow(reply) ? "overflow" : isRetryableAssistantError(reply) ? "transient" : "fatal";
  return { failure, message: reply.errorMessage ?? "The provider gave no reason." };
}

async function route(request, { model: reference, thinkingLevel, reason, previous, failed }) {
  const { model, route: choose } = routers.get(reference);
  const [context, models] = [require("pi/context").forEvent(request), now("models")];
  const named = (name) => name && { model: models.find((it) => `${it.provider}/${it.id}` === name) };
  const isState = ({ customType, data }) =>
    customType === STATE_ENTRY && data?.provider === model.provider && data.modelId === model.id;
  const before = context.sessionManager.getBranch().findLast(isState)?.data.state;
  const { messages } = context.sessionManager.buildSessionContext();
  const facts = { previous: named(previous) ?? undefined, failed: named(failed?.model), state: before, messages };
  const chosen = await choose({ model, thinkingLevel, reason, signal: context.signal, ...facts }, context);
  if (chosen.state !== undefined && JSON.stringify(chosen.state) !== JSON.stringify(before)) {
    now("appendEntry", STATE_ENTRY, { provider: model.provider, modelId: model.id, state: chosen.state });
  }
  return { data: { model: `${chosen.model.provider}/${chosen.model.id}`, thinkingLevel: chosen.thinkingLevel } };
}

module.exports = {
  configs,
  registerProvider,
  unregisterProvider,
  registerVirtualModel,
  unregisterVirtualModel,
  keyOf,
  streamOf,
  provider_request,
  route,
};

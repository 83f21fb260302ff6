// What extensions commonly import from pi-ai.
const models = () => require("pi/models");

function calculateCost({ cost: prices = {} }, usage) {
  const parts = ["input", "output", "cacheRead", "cacheWrite"].map((kind) => [
    kind,
    ((prices[kind] ?? 0) * usage[kind]) / 1e6,
  ]);
  usage.cost = { ...Object.fromEntries(parts), total: parts.reduce((sum, [, cost]) => sum + cost, 0) };
  return usage.cost;
}

const complete = (...given) => models().complete(...given);

module.exports = {
  get Type() {
    return require("packages/typebox").Type;
  },
  StringEnum: (values, options) =>
    require("packages/typebox").Type.Unsafe({ type: "string", enum: [...values], ...options }),
  uuidv7: () => require("node/crypto").uuid(7, Date.now().toString(16).padStart(12, "0")),
  calculateCost,
  complete,
  completeSimple: complete,
  getModel: (provider, id) => models().find(provider, id),
  getModels: (provider) =>
    models()
      .modelRegistry.getAll()
      .filter((model) => model.provider === provider),
  modelsAreEqual: (one, other) => Boolean(one && other) && one.id === other.id && one.provider === other.provider,
};

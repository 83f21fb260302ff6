// typebox, whose whole library is loaded only for a name that the common part lacks.
const common = require("libraries/typebox-common");

const whole = () => require("libraries/typebox").type;
const lazy = (own, from) =>
  new Proxy(own, {
    get: (_, name) => own[name] ?? (typeof name === "string" && name !== "then" ? from()[name] : undefined),
  });
const Type = lazy({ ...common }, () => whole().Type);

module.exports = lazy({ ...common, Type, default: Type, __esModule: true }, whole);

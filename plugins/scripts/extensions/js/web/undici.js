// The package `undici`. It would open sockets, so its requests go through the host as those of `fetch` do.
const { withStubs } = require("errors");
const { fetch } = require("web/fetch");
const { withLazy } = require("node/lazy");

/** The host makes the connections and follows the user's proxy settings, so a dispatcher has nothing to decide. */
class Dispatcher {
  compose() {
    return this;
  }
  async close() {}
  async destroy() {}
}

async function request(url, options) {
  const response = await fetch(url, { ...options, redirect: "manual" });
  const { Readable } = require("node:stream");
  const stream = response.body ? Readable.fromWeb(response.body) : Readable.from([]);
  const whole = (name) => [name, () => require("node:stream/consumers")[name](stream)];
  const body = Object.assign(stream, Object.fromEntries(["text", "json", "arrayBuffer", "blob"].map(whole)), {
    dump: async () => void stream.destroy(),
  });
  return { statusCode: response.status, headers: Object.fromEntries(response.headers), body };
}

let dispatcher = new Dispatcher();
const undici = {
  fetch,
  request,
  Dispatcher,
  Agent: Dispatcher,
  EnvHttpProxyAgent: Dispatcher,
  getGlobalDispatcher: () => dispatcher,
  setGlobalDispatcher(given) {
    dispatcher = given;
  },
};
const globals = ["Headers", "Request", "Response", "FormData"].map((name) => [name, () => globalThis[name]]);

module.exports = withStubs("undici", withLazy(undici, Object.fromEntries(globals)));

// The clients of `node:http` and `node:https`, through the host. A request is sent when its body is complete.
const EventEmitter = require("node:events");
const { Readable, Writable } = require("node:stream");
const { NEEDS_NODE, unsupported } = require("errors");
const { joined } = require("node/bytes");
const { withLazy } = require("node/lazy");
const { exchange } = require("web/exchange");

/** The host keeps the connections, so an agent only holds its options. */
function Agent(options) {
  this.options = { ...options };
}
Object.setPrototypeOf(Object.assign(Agent.prototype, { destroy() {} }), EventEmitter.prototype);

class IncomingMessage extends Readable {
  httpVersion = "1.1";
  complete = false;
  headers = {};
  #answer;

  constructor(answer, req) {
    super();
    this.#answer = answer;
    Object.assign(this, { statusCode: answer.status, statusMessage: answer.reason, req, socket: req.socket });
    this.rawHeaders = answer.headers.flat();
    for (const [name, value] of answer.headers) {
      const earlier = Object.hasOwn(this.headers, name) ? [this.headers[name]] : [];
      this.headers[name] = name === "set-cookie" ? [...earlier.flat(), value] : [...earlier, value].join(", ");
    }
  }

  _read() {
    const take = (bytes) => {
      this.complete = !bytes;
      this.req.restartTimer();
      this.push(bytes ?? null);
    };
    this.#answer.read().then(take, (error) => this.destroy(error));
  }

  _destroy(error, done) {
    this.#answer.close();
    this.req.destroy();
    done(this.listenerCount("error") > 0 ? error : null);
  }

  setTimeout(ms, callback) {
    this.req.setTimeout(ms, callback);
    return this;
  }
}

function urlOf(base, options, usualProtocol) {
  const host = options.hostname ?? options.host ?? base?.hostname ?? "localhost";
  const port = options.port ?? base?.port;
  const name = /:.*:/.test(host) && !host.startsWith("[") ? `[${host}]` : port ? host.replace(/:\d+$/, "") : host;
  const path = options.path ?? (base ? base.pathname + base.search : "/");
  return new URL(`${options.protocol ?? base?.protocol ?? usualProtocol}//${name}${port ? `:${port}` : ""}${path}`);
}

class ClientRequest extends Writable {
  #headers = new Map();
  #pieces = [];
  #controller = new AbortController();
  #url;
  #response;
  #timer;
  #isClosed = false;

  constructor(base, options, usualProtocol) {
    super({ autoDestroy: false, signal: options.signal });
    if (options.socketPath || options.createConnection)
      throw unsupported("a request on a socket of its own", NEEDS_NODE);
    this.#url = urlOf(base, options, usualProtocol);
    const { protocol, hostname: host, pathname, search } = this.#url;
    Object.assign(this, { method: (options.method ?? "GET").toUpperCase(), protocol, host, path: pathname + search });
    this.socket = Object.assign(new EventEmitter(), {
      setTimeout: (ms, callback) => this.setTimeout(ms, callback),
      destroy: (error) => this.destroy(error),
      ...Object.fromEntries(["setKeepAlive", "setNoDelay", "ref", "unref"].map((name) => [name, () => this.socket])),
    });
    const auth = options.auth ?? (base?.username && decodeURIComponent(`${base.username}:${base.password}`));
    if (auth) this.setHeader("authorization", `Basic ${Buffer.from(auth).toString("base64")}`);
    for (const pair of Object.entries(options.headers ?? {})) this.setHeader(...pair);
    if (options.timeout) this.setTimeout(options.timeout);
    process.nextTick(() => this.emit("socket", this.socket));
  }

  setHeader(name, value) {
    this.#headers.set(name.toLowerCase(), value);
    return this;
  }

  getHeader = (name) => this.#headers.get(name.toLowerCase());
  hasHeader = (name) => this.#headers.has(name.toLowerCase());
  removeHeader = (name) => void this.#headers.delete(name.toLowerCase());
  getHeaders = () => Object.fromEntries(this.#headers);
  abort = () => void this.destroy();
  flushHeaders() {}
  setNoDelay() {}
  setSocketKeepAlive() {}

  setTimeout(ms, callback) {
    if (callback) this.once("timeout", callback);
    clearTimeout(this.#timer);
    this.#timer = ms > 0 && !this.#isClosed ? setTimeout(() => this.emit("timeout"), ms) : undefined;
    return this;
  }

  restartTimer() {
    this.#timer?.refresh();
  }

  _write(piece, _, done) {
    this.#pieces.push(piece);
    done();
  }

  _final(done) {
    const headers = [...this.#headers].flatMap(([name, value]) => [value].flat().map((it) => [name, String(it)]));
    const { signal } = this.#controller;
    const respond = (answer) => {
      this.#response = new IncomingMessage(answer, this);
      if (!this.emit("response", this.#response)) this.#response.resume();
    };
    const sending = exchange({ method: this.method, url: this.#url.href, headers, body: joined(this.#pieces), signal });
    sending.then(respond, (error) => this.destroy(error));
    done();
  }

  _destroy(error, done) {
    this.#isClosed = true;
    this.setTimeout(0);
    this.#controller.abort();
    const reset = (words) => Object.assign(new Error(words), { code: "ECONNRESET" });
    if (this.#response && !this.#response.complete) this.#response.destroy(error ?? reset("aborted"));
    done(error ?? (this.#response ? null : reset("socket hang up")));
  }
}

/** `protocol` is `http:` or `https:`. */
function clientFor(protocol) {
  function request(...given) {
    const callback = typeof given.at(-1) === "function" ? given.pop() : undefined;
    const base = typeof given[0] === "string" || given[0] instanceof URL ? new URL(String(given.shift())) : undefined;
    const made = new ClientRequest(base, given[0] ?? {}, protocol);
    return callback ? made.once("response", callback) : made;
  }
  const get = (...given) => request(...given).end();
  const tables = ["METHODS", "STATUS_CODES"].map((name) => [name, () => require("libraries/constants").http[name]]);
  const client = { request, get, Agent, globalAgent: new Agent(), ClientRequest, IncomingMessage };
  return withLazy(client, Object.fromEntries(tables));
}

module.exports = { clientFor };

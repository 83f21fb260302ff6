// `fetch`, through the host. The first request to an origin asks the user.
const { begin, end, need, unlessAborted } = require("host");
const { unsupported } = require("errors");
const { toBytes, fromBytes, joined } = require("node/bytes");

/** The host sets these. */
const HOSTS_OWN = ["host", "content-length", "connection", "transfer-encoding", "accept-encoding"];

class Headers extends Map {
  constructor(given = []) {
    super();
    for (const [name, value] of Symbol.iterator in given ? given : Object.entries(given)) this.append(name, value);
  }

  get = (name) => super.get(name.toLowerCase()) ?? null;
  has = (name) => super.has(name.toLowerCase());
  set = (name, value) => void super.set(name.toLowerCase(), String(value));
  delete = (name) => void super.delete(name.toLowerCase());
  append = (name, value) => this.set(name, this.has(name) ? `${this.get(name)}, ${value}` : value);
}

class Body {
  #chunks;

  constructor(chunks, cancel) {
    this.#chunks = chunks;
    this.cancel = async () => cancel?.();
  }

  getReader = () => ({ read: async () => this.#chunks.next(), cancel: this.cancel, releaseLock() {} });
  [Symbol.asyncIterator] = () => ({ next: async () => this.#chunks.next() });
}

class Response {
  constructor(body, { status = 200, statusText = "", headers } = {}) {
    Object.assign(this, { status, statusText, ok: status >= 200 && status < 300, headers: new Headers(headers) });
    this.body = body instanceof Body ? body : new Body([toBytes(body ?? "")].values());
  }

  bytes = async () => joined(await Array.fromAsync(this.body));
  arrayBuffer = async () => (await this.bytes()).buffer;
  text = async () => fromBytes(await this.bytes(), "utf8").replace(/^\ufeff/, "");
  json = async () => JSON.parse(await this.text());
}

/** Holds a response open only while its extension can still read it. */
const unread = new FinalizationRegistry(end);

async function* chunks(id, signal) {
  try {
    for (;;) {
      const bytes = await unlessAborted(begin("next", { of: id }), signal);
      if (!bytes?.length) return;
      yield bytes;
    }
  } finally {
    end(id);
  }
}

async function fetch(target, { method = "GET", headers: given, body, signal, redirect } = {}) {
  if (redirect === "manual") throw unsupported("fetch without following redirects");
  const [url, headers] = [String(target), new Headers(given)];
  need(`http:${url}`);
  if (typeof body === "object" && typeof body?.getAll === "function" && !headers.has("content-type")) {
    headers.set("content-type", "application/x-www-form-urlencoded");
  }
  const sent = [...headers].filter(([name]) => !HOSTS_OWN.includes(name));
  const sending = begin("fetch", { method: method.toUpperCase(), url, headers: sent }, toBytes(body ?? ""));
  const head = await unlessAborted(sending, signal);
  const stream = chunks(sending.id, signal);
  unread.register(stream, sending.id);
  return Object.assign(new Response(new Body(stream, () => end(sending.id)), head), { url });
}

module.exports = { fetch, Headers, Response };

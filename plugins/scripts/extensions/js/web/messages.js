// `Request` and `Response`.
const { Body } = require("web/body");

class Request extends Body {
  [Symbol.toStringTag] = "Request";

  constructor(target, given) {
    const base = target instanceof Request ? target : { url: new URL(String(target)).href };
    const body = given?.body ?? (base === target ? Body.copyOf(base) : null);
    super(body, given?.headers ?? base.headers);
    this.url = base.url;
    this.method = (given?.method ?? base.method ?? "GET").toUpperCase();
    this.redirect = given?.redirect ?? base.redirect ?? "follow";
    this.signal = given?.signal ?? base.signal ?? new AbortSignal();
    if (body !== null && ["GET", "HEAD"].includes(this.method)) {
      throw new TypeError(`A request with the method ${this.method} cannot have a body`);
    }
  }

  clone() {
    return new Request(this);
  }
}

class Response extends Body {
  [Symbol.toStringTag] = "Response";
  type = "default";
  url = "";
  redirected = false;

  static error = () => Object.assign(new Response(), { type: "error", status: 0 });
  static redirect = (url, status = 302) => new Response(null, { status, headers: { location: String(url) } });

  static json(value, given) {
    const headers = new Headers(given?.headers);
    if (!headers.has("content-type")) headers.set("content-type", "application/json");
    return new Response(JSON.stringify(value), { ...given, headers });
  }

  constructor(body, given) {
    super(body, given?.headers);
    this.status = given?.status ?? 200;
    this.statusText = given?.statusText ?? "";
  }

  get ok() {
    return this.status >= 200 && this.status < 300;
  }

  clone() {
    const { type, url, redirected } = this;
    return Object.assign(new Response(Body.copyOf(this), this), { type, url, redirected });
  }
}

module.exports = { Request, Response };

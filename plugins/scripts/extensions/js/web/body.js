// What `Request` and `Response` share: a body that can be read once, as a stream or as a whole.
const { toBytes, fromBytes, joined } = require("node/bytes");

const kindOf = (value) => value?.[Symbol.toStringTag];

/** The body as bytes or as a stream, and the type that goes with it. */
function extract(given) {
  if (given === undefined || given === null) return [null];
  if (ArrayBuffer.isView(given) || given instanceof ArrayBuffer) return [toBytes(given).slice()];
  if (typeof given.getReader === "function") return [given];
  if (given[Symbol.asyncIterator]) return [ReadableStream.from(given)];
  if (kindOf(given) === "FormData") return extract(require("libraries/blob").formDataToBlob(given));
  if (["Blob", "File"].includes(kindOf(given))) return [given.stream(), given.type];
  const type = kindOf(given) === "URLSearchParams" ? "application/x-www-form-urlencoded" : "text/plain";
  return [toBytes(String(given)), `${type};charset=UTF-8`];
}

class Body {
  /** Bytes become a stream only if one is asked for, since that library takes time to load. */
  #content;
  #isUsed = false;

  constructor(given, headers) {
    const [content, type] = extract(given);
    this.#content = content;
    this.headers = new Headers(headers ?? undefined);
    if (type && !this.headers.has("content-type")) this.headers.set("content-type", type);
  }

  get body() {
    if (ArrayBuffer.isView(this.#content)) this.#content = ReadableStream.from([this.#content]);
    return this.#content;
  }

  get bodyUsed() {
    return this.#isUsed || this.#content?.locked === true;
  }

  #checkUnused() {
    if (this.bodyUsed) throw new TypeError("The body has already been read");
  }

  /** A second body with the same content. */
  static copyOf(body) {
    body.#checkUnused();
    if (!body.#content?.tee) return body.#content;
    const [kept, copy] = body.#content.tee();
    body.#content = kept;
    return copy;
  }

  async bytes() {
    if (this.#content === null) return new Uint8Array();
    this.#checkUnused();
    this.#isUsed = true;
    if (ArrayBuffer.isView(this.#content)) return this.#content;
    return joined(await Array.fromAsync(this.#content, (piece) => toBytes(piece)));
  }

  async arrayBuffer() {
    return (await this.bytes()).buffer;
  }

  async blob() {
    return new Blob([await this.bytes()], { type: this.headers.get("content-type") ?? "" });
  }

  async text() {
    return fromBytes(await this.bytes(), "utf8").replace(/^\ufeff/, "");
  }

  async json() {
    return JSON.parse(await this.text());
  }

  async formData() {
    if (!this.headers.get("content-type")?.startsWith("application/x-www-form-urlencoded")) {
      throw require("errors").unsupported("reading a multipart body", require("errors").NEEDS_NODE);
    }
    const form = new FormData();
    for (const [name, value] of new URLSearchParams(await this.text())) form.append(name, value);
    return form;
  }
}

module.exports = { Body };

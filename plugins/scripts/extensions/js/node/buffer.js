// `node:buffer`. The published library predates `base64url`, and is slow at UTF-8.
const library = require("libraries/buffer");
const { encode, decode } = require("web/text");

const { Buffer } = library;
const [from, asText] = [Buffer.from, Buffer.prototype.toString];
const isUtf8 = (encoding = "utf8") => /^utf-?8$/i.test(encoding);
const wrap = (bytes) => Object.setPrototypeOf(bytes, Buffer.prototype);

Buffer.from = (value, encoding, length) => {
  if (typeof value === "string" && (typeof encoding !== "string" || isUtf8(encoding))) return wrap(encode(value));
  return from(value, encoding === "base64url" ? "base64" : encoding, length);
};
Object.assign(Buffer.prototype, {
  toString(encoding, start, end) {
    if (isUtf8(encoding)) return decode(this.subarray(start, end));
    if (encoding !== "base64url") return asText.call(this, encoding, start, end);
    return asText.call(this, "base64", start, end).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  },
});

module.exports = { ...library, wrap, atob, btoa };

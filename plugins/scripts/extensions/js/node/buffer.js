// `node:buffer`. The published library predates `base64url`, and is slow where the engine or the host is fast.
const library = require("libraries/buffer");
const { withLazy } = require("node/lazy");
const { encode, decode, isUtf8 } = require("web/text");

const { Buffer } = library;
const { from, byteLength, isEncoding } = Buffer;
const { toString: asText, write } = Buffer.prototype;

const nameOf = (encoding) => (typeof encoding === "string" ? encoding.toLowerCase().replace("-", "") : "") || "utf8";
const known = (encoding) => (encoding === "base64url" ? "base64" : encoding);
const wrap = (bytes) => Object.setPrototypeOf(bytes, Buffer.prototype);

const TO_TEXT = {
  utf8: decode,
  hex: (bytes) => bytes.toHex(),
  base64: (bytes) => bytes.toBase64(),
  base64url: (bytes) => bytes.toBase64({ alphabet: "base64url", omitPadding: true }),
};

function fromText(text, encoding) {
  if (encoding === "utf8") return wrap(encode(text));
  try {
    if (encoding === "base64") return wrap(Uint8Array.fromBase64(text));
  } catch {
    // Node.js skips what does not belong, and so does the library.
  }
  return from(text, known(encoding));
}

Object.assign(Buffer, {
  from: (value, second, third) =>
    typeof value === "string" ? fromText(value, nameOf(second)) : from(value, second, third),
  isEncoding: (encoding) => isEncoding(known(encoding)),
  byteLength: (value, encoding) =>
    typeof value === "string" && nameOf(encoding) === "utf8"
      ? encode(value).length
      : byteLength(value, known(encoding)),
});
Object.assign(Buffer.prototype, {
  toString(encoding, start, end) {
    return TO_TEXT[nameOf(encoding)]?.(this.subarray(start, end)) ?? asText.call(this, encoding, start, end);
  },
  write(text, ...rest) {
    return write.call(this, text, ...rest.map(known));
  },
});

const constants = { MAX_LENGTH: library.kMaxLength, MAX_STRING_LENGTH: 2 ** 29 - 24 };

module.exports = withLazy(
  { ...library, constants, atob, btoa, isUtf8, isAscii: (bytes) => new Uint8Array(bytes).every((byte) => byte < 128) },
  { File: () => globalThis.File },
);
// The library for `Blob` looks here while it loads, and must not leave its absence behind.
Object.defineProperty(module.exports, "Blob", { get: () => globalThis.Blob, enumerable: true });

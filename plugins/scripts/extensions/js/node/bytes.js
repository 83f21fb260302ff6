// Data as Node's functions take and give it. Text needs no `Buffer`, whose library takes time to load.
const { encode, decode } = require("web/text");

const encodingOf = (options) => (typeof options === "string" ? options : options?.encoding);
const isUtf8 = (encoding) => /^utf-?8$/i.test(encoding);

function toBytes(data, options) {
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (data instanceof ArrayBuffer) return new Uint8Array(data);
  const encoding = encodingOf(options) ?? "utf8";
  return isUtf8(encoding) ? encode(String(data)) : Buffer.from(data, encoding);
}

function fromBytes(bytes, options) {
  const encoding = encodingOf(options);
  if (isUtf8(encoding)) return decode(bytes);
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  return encoding && encoding !== "buffer" ? buffer.toString(encoding) : buffer;
}

function joined(pieces) {
  const all = new Uint8Array(pieces.reduce((sum, piece) => sum + piece.length, 0));
  let at = 0;
  for (const piece of pieces) {
    all.set(piece, at);
    at += piece.length;
  }
  return all;
}

module.exports = { toBytes, fromBytes, joined, encodingOf };

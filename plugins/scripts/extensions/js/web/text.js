// Text as bytes. The host encodes and decodes UTF-8, which is many times faster than a library in QuickJS.
const { about, raw } = require("host");

const isInNode = about.engine === "node";
const encode = (text) => (isInNode ? new globalThis.TextEncoder().encode(text) : raw(["encode", text]));

function decode(bytes) {
  if (isInNode) return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString();
  return bytes.length === 0 ? "" : raw(["decode"], bytes);
}

function isUtf8(data) {
  const bytes = require("node/bytes").toBytes(data);
  const text = decode(bytes);
  if (!text.includes("\ufffd")) return true;
  const again = encode(text);
  return again.length === bytes.length && again.every((byte, at) => byte === bytes[at]);
}

/** Where a last character begins whose other bytes are still to come. */
function wholeLength(bytes) {
  const back = [1, 2, 3].find((count) => bytes.at(-count) >= 0xc0 || !(bytes.at(-count) >= 0x80));
  const needed = [0xc0, 0xe0, 0xf0].filter((least) => bytes.at(-back) >= least).length + 1;
  return back < needed ? bytes.length - back : bytes.length;
}

class TextEncoder {
  encoding = "utf-8";

  encode(text = "") {
    return encode(String(text));
  }

  encodeInto(text, target) {
    const bytes = encode(text);
    const fitting = bytes.subarray(0, wholeLength(bytes.subarray(0, target.length)));
    target.set(fitting);
    return { read: decode(fitting).length, written: fitting.length };
  }
}

class TextDecoder {
  encoding = "utf-8";
  #rest = new Uint8Array();
  #hasBegun = false;

  constructor(encoding = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
    Object.assign(this, { fatal, ignoreBOM });
    if (/^utf-?8$/i.test(encoding)) return;
    const other = new (require("libraries/encodings").TextDecoder)(encoding, { fatal, ignoreBOM });
    Object.assign(this, { encoding: other.encoding, decode: other.decode.bind(other) });
  }

  decode(data = new Uint8Array(), options = {}) {
    const { joined, toBytes } = require("node/bytes");
    const bytes = this.#rest.length > 0 ? joined([this.#rest, toBytes(data)]) : toBytes(data);
    const whole = bytes.subarray(0, options.stream ? wholeLength(bytes) : bytes.length);
    const dropsMark = !this.#hasBegun && !this.ignoreBOM;
    this.#rest = bytes.slice(whole.length);
    this.#hasBegun = Boolean(options.stream) && (this.#hasBegun || whole.length > 0);
    const text = decode(whole);
    if (this.fatal && text.includes("\ufffd") && !isUtf8(whole)) {
      throw Object.assign(new TypeError("The data is not valid UTF-8"), { code: "ERR_ENCODING_INVALID_ENCODED_DATA" });
    }
    return dropsMark && text.startsWith("\ufeff") ? text.slice(1) : text;
  }
}

module.exports = { encode, decode, isUtf8, TextEncoder, TextDecoder };

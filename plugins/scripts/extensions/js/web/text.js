// UTF-8, which the host encodes and decodes.
const { raw } = require("host");
const { unsupported } = require("errors");

const encode = (text) => raw(["encode", text]);
const decode = (bytes) => (bytes.length === 0 ? "" : raw(["decode"], bytes));

/** Where a last character begins whose other bytes are still to come. */
function wholeLength(bytes) {
  const back = [1, 2, 3].find((count) => bytes.at(-count) >= 0xc0 || !(bytes.at(-count) >= 0x80));
  const needed = [0xc0, 0xe0, 0xf0].filter((least) => bytes.at(-back) >= least).length + 1;
  return back < needed ? bytes.length - back : bytes.length;
}

class TextEncoder {
  encoding = "utf-8";
  encode = (text = "") => encode(String(text));
}

class TextDecoder {
  encoding = "utf-8";
  #rest = new Uint8Array();

  constructor(encoding = "utf-8") {
    if (!/^utf-?8$/i.test(encoding)) throw unsupported(`the encoding ${encoding}`);
  }

  decode(data = new Uint8Array(), options = {}) {
    const { joined, toBytes } = require("node/bytes");
    const bytes = joined([this.#rest, toBytes(data)]);
    const length = options.stream ? wholeLength(bytes) : bytes.length;
    this.#rest = bytes.slice(length);
    return decode(bytes.subarray(0, length));
  }
}

class StringDecoder extends TextDecoder {
  write = (data) => this.decode(data, { stream: true });
  end = (data) => this.decode(data);
}

module.exports = { encode, decode, TextEncoder, TextDecoder, StringDecoder };

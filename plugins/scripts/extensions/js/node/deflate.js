// The formats of zlib, one piece at a time.
const { Deflate, Inflate } = require("libraries/zlib");
const { toBytes, joined } = require("node/bytes");

const FORMATS = {
  Deflate: [Deflate, {}],
  DeflateRaw: [Deflate, { raw: true }],
  Gzip: [Deflate, { gzip: true }],
  Inflate: [Inflate, { windowBits: 15 }],
  InflateRaw: [Inflate, { raw: true }],
  Gunzip: [Inflate, { windowBits: 31 }],
  Unzip: [Inflate, {}],
};
const [SYNC_FLUSH, FINISH] = [2, 4];
const CODES = { 2: "Z_NEED_DICT", "-5": "Z_BUF_ERROR" };

/** Gives a function that takes a piece, and returns what has become ready. With `flushes`, that is all so far. */
function coder(format, options = {}) {
  const [Coder, fixed] = FORMATS[format];
  const tuning = ["level", "memLevel", "strategy", "dictionary"].filter((name) => options[name] !== undefined);
  const inner = new Coder({ ...Object.fromEntries(tuning.map((name) => [name, options[name]])), ...fixed });
  const ready = [];
  let size = 0;
  inner.onData = (bytes) => {
    size += bytes.length;
    if (size > options.maxOutputLength) {
      throw Object.assign(new RangeError("The output is longer than maxOutputLength"), {
        code: "ERR_BUFFER_TOO_LARGE",
      });
    }
    ready.push(bytes);
  };
  return (piece, isLast, flushes = Coder === Inflate) => {
    if (!inner.ended) inner.push(toBytes(piece), isLast ? (options.finishFlush ?? FINISH) : flushes ? SYNC_FLUSH : 0);
    if (!inner.err) return joined(ready.splice(0));
    const code = CODES[inner.err] ?? "Z_DATA_ERROR";
    throw Object.assign(new Error(code === "Z_BUF_ERROR" ? "unexpected end of file" : inner.msg), {
      code,
      errno: inner.err,
    });
  };
}

module.exports = { coder };

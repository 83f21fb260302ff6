// `node:zlib`: gzip and deflate, each blocking, with a callback, and as a stream.
const { toBytes, fromBytes } = require("node/bytes");
const { withLazy } = require("node/lazy");

const FORMATS = ["Deflate", "DeflateRaw", "Gzip", "Inflate", "InflateRaw", "Gunzip", "Unzip"];
const FLUSH = new Uint8Array();

const coder = (format, options) => require("node/deflate").coder(format, options);

function streamClass(format) {
  return class extends require("node:stream").Transform {
    #convert;
    bytesWritten = 0;

    constructor(options) {
      super({ highWaterMark: options?.highWaterMark });
      this.#convert = coder(format, options);
    }

    #pass(done, ...given) {
      try {
        this.push(fromBytes(this.#convert(...given)));
      } catch (error) {
        return done(error);
      }
      done();
    }

    _transform(piece, _, done) {
      this.bytesWritten += piece.length;
      this.#pass(done, piece, false, piece.length === 0 || undefined);
    }

    _flush(done) {
      this.#pass(done, "", true);
    }

    flush(...given) {
      this.write(
        FLUSH,
        given.find((it) => typeof it === "function"),
      );
    }

    close(done) {
      if (done) this.once("close", done);
      this.destroy();
    }
  };
}

function crc32(data, start = 0) {
  let sum = ~start;
  for (const byte of toBytes(data)) {
    sum ^= byte;
    for (let bit = 0; bit < 8; bit++) sum = (sum >>> 1) ^ (0xedb88320 & -(sum & 1));
  }
  return ~sum >>> 0;
}

const zlib = withLazy({ crc32 }, { constants: () => require("libraries/constants").zlib });
for (const format of FORMATS) {
  const name = format[0].toLowerCase() + format.slice(1);
  const whole = (data, options) => fromBytes(coder(format, options)(data, true));
  withLazy(zlib, { [format]: () => streamClass(format) });
  zlib[`create${format}`] = (options) => new zlib[format](options);
  zlib[`${name}Sync`] = whole;
  zlib[name] = require("node:util").callbackify(async (...given) => whole(...given));
}

module.exports = zlib;

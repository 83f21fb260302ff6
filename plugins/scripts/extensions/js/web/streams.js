// The web's streams, with those that decode, encode and compress.
const library = require("libraries/web-streams");

const { TransformStream } = library;
const FORMATS = {
  gzip: ["Gzip", "Gunzip"],
  deflate: ["Deflate", "Inflate"],
  "deflate-raw": ["DeflateRaw", "InflateRaw"],
};

/** `convert` is called with each piece, and once with none at the end. */
const converting = (convert) => {
  const pass = (controller, result) => void (result.length > 0 && controller.enqueue(result));
  return {
    transform: (piece, controller) => pass(controller, convert(piece)),
    flush: (controller) => pass(controller, convert()),
  };
};

class TextDecoderStream extends TransformStream {
  constructor(encoding, options) {
    const decoder = new TextDecoder(encoding, options);
    super(converting((bytes) => decoder.decode(bytes, { stream: bytes !== undefined })));
    Object.assign(this, { encoding: decoder.encoding, fatal: decoder.fatal, ignoreBOM: decoder.ignoreBOM });
  }
}

class TextEncoderStream extends TransformStream {
  encoding = "utf-8";

  constructor() {
    let rest = "";
    const encode = (piece) => {
      const text = rest + (piece ?? "");
      rest = piece !== undefined && /[\ud800-\udbff]$/.test(text) ? text.slice(-1) : "";
      return new TextEncoder().encode(text.slice(0, text.length - rest.length));
    };
    super(converting(encode));
  }
}

function coding(format, way) {
  if (!Object.hasOwn(FORMATS, format))
    throw new TypeError(`The format ${format} is not one of ${Object.keys(FORMATS)}`);
  const convert = require("node/deflate").coder(FORMATS[format][way]);
  return converting((piece) => convert(piece ?? "", piece === undefined));
}

class CompressionStream extends TransformStream {
  constructor(format) {
    super(coding(format, 0));
  }
}

class DecompressionStream extends TransformStream {
  constructor(format) {
    super(coding(format, 1));
  }
}

module.exports = { ...library, TextDecoderStream, TextEncoderStream, CompressionStream, DecompressionStream };

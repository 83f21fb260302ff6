// `node:stream/consumers`: all of a stream as one value.
const { toBytes, fromBytes, joined } = require("node/bytes");

const bytes = async (stream) => joined(await Array.fromAsync(stream, (piece) => toBytes(piece)));
const text = async (stream) => new TextDecoder().decode(await bytes(stream));

module.exports = {
  bytes,
  text,
  arrayBuffer: async (stream) => (await bytes(stream)).buffer,
  blob: async (stream) => new Blob([await bytes(stream)]),
  buffer: async (stream) => fromBytes(await bytes(stream)),
  json: async (stream) => JSON.parse(await text(stream)),
};

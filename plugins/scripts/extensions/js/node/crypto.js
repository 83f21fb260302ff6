// Random values, hashes and HMACs, for `node:crypto` and the global `crypto`.
const { now } = require("host");
const { unsupported, withStubs } = require("errors");
const { toBytes, fromBytes, joined } = require("node/bytes");

function getRandomValues(array) {
  const bytes = toBytes(array);
  for (let at = 0; at < bytes.length; at += 4) {
    bytes.set(toBytes(Uint32Array.of(now("random"))).subarray(0, bytes.length - at), at);
  }
  return array;
}

/** `start` is its first digits. */
function uuid(version, start = "") {
  const random = [...getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  const [, ...parts] = /^(.{8})(.{4}).(.{3})(.)(.{3})(.{12})/.exec(start + random);
  const [first, second, third, variant, fourth, last] = parts;
  return `${first}-${second}-${version}${third}-${"89ab"[Number.parseInt(variant, 16) % 4]}${fourth}-${last}`;
}

function algorithm(name) {
  const found =
    require("libraries/hashes")[
      String(name.name ?? name)
        .toLowerCase()
        .replace("-", "")
    ];
  if (!found) throw unsupported(`the hash ${name}`);
  return found;
}

function digesting(compute) {
  const pieces = [];
  const hash = {
    update(data, encoding) {
      pieces.push(toBytes(data, encoding).slice());
      return hash;
    },
    digest: (encoding) => fromBytes(compute(joined(pieces)), encoding),
  };
  return hash;
}

const randomUUID = () => uuid(4);
const subtle = withStubs("crypto.subtle", { digest: async (name, data) => algorithm(name)(toBytes(data)).buffer });
const crypto = { getRandomValues, randomUUID, subtle };

module.exports = {
  ...crypto,
  crypto,
  webcrypto: crypto,
  uuid,
  randomBytes: (count) => fromBytes(getRandomValues(new Uint8Array(count))),
  randomFillSync: getRandomValues,
  randomInt(first, second) {
    const [least, end] = second === undefined ? [0, first] : [first, second];
    return least + Math.floor(((now("random") * 2 ** 21 + (now("random") >>> 11)) / 2 ** 53) * (end - least));
  },
  createHash: (name) => digesting(algorithm(name)),
  createHmac: (name, key) => digesting((data) => require("libraries/hashes").hmac(algorithm(name), toBytes(key), data)),
  timingSafeEqual: (one, other) =>
    one.length === other.length && !one.reduce((sum, byte, at) => sum | (byte ^ other[at]), 0),
};

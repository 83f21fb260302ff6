// Random values, hashes, HMACs and derived keys, for `node:crypto` and the global `crypto`.
const { now } = require("host");
const { NEEDS_NODE, unsupported, withStubs } = require("errors");
const { toBytes, fromBytes } = require("node/bytes");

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

const HASHES = "md5 ripemd160 sha1 sha224 sha256 sha384 sha512 sha512-256".split(" ");
const MORE_HASHES = "blake2b512 blake2s256 sha3-224 sha3-256 sha3-384 sha3-512".split(" ");

const more = () => require("libraries/more-hashes");

function algorithm(given) {
  const name = String(given.name ?? given)
    .toLowerCase()
    .replace(/^sha-/, "sha");
  if (HASHES.includes(name)) return require("libraries/hashes")[name.replace("-", "_")];
  if (MORE_HASHES.includes(name)) return more()[name.replace("-", "_")];
  throw unsupported(`the hash ${name}`, NEEDS_NODE);
}

class Hash {
  #state;

  constructor(state) {
    this.#state = state;
  }

  update(data, encoding) {
    this.#state.update(toBytes(data, encoding));
    return this;
  }

  copy() {
    return new Hash(this.#state.clone());
  }

  digest(encoding) {
    const bytes = this.#state.digest();
    return encoding === "hex" ? bytes.toHex() : fromBytes(bytes, encoding);
  }
}

const createHash = (name) => new Hash(algorithm(name).create());
const createHmac = (name, key) => new Hash(more().hmac.create(algorithm(name), toBytes(key)));
const isSame = (one, other) =>
  one.length === other.length && !one.reduce((sum, byte, at) => sum | (byte ^ other[at]), 0);

function timingSafeEqual(one, other) {
  if (one.byteLength !== other.byteLength) throw new RangeError("The buffers must have the same length");
  return isSame(toBytes(one), toBytes(other));
}

function randomInt(first, second) {
  const [least, end] = second === undefined ? [0, first] : [first, second];
  return least + Math.floor(((now("random") * 2 ** 21 + (now("random") >>> 11)) / 2 ** 53) * (end - least));
}

function randomFillSync(target, offset = 0, size = target.byteLength - offset) {
  getRandomValues(toBytes(target).subarray(offset, offset + size));
  return target;
}

const pbkdf2Sync = (password, salt, c, dkLen, name) =>
  fromBytes(more().pbkdf2(algorithm(name), toBytes(password), toBytes(salt), { c, dkLen }));
const hkdfSync = (name, key, salt, info, length) =>
  more().hkdf(algorithm(name), toBytes(key), toBytes(salt), toBytes(info), length).slice().buffer;

function scryptSync(password, salt, dkLen, { cost = 16384, blockSize = 8, parallelization = 1, ...short } = {}) {
  const { N = cost, r = blockSize, p = parallelization } = short;
  return fromBytes(more().scrypt(toBytes(password), toBytes(salt), { N, r, p, dkLen }));
}

/** With a function as its last argument, it gives its result to that. */
const orCallback =
  (run) =>
  (...given) =>
    typeof given.at(-1) === "function"
      ? require("node:util").callbackify(async (...rest) => run(...rest))(...given)
      : run(...given);

const secrets = new WeakMap();
const sign = async (_, key, data) => more().hmac(algorithm(key.algorithm.hash), secrets.get(key), toBytes(data)).buffer;
const subtle = {
  digest: async (name, data) => algorithm(name)(toBytes(data)).buffer,
  async importKey(format, data, kind, extractable, usages) {
    if (format !== "raw" || kind.name !== "HMAC") throw unsupported(`a key for ${kind.name ?? kind}`, NEEDS_NODE);
    const key = { type: "secret", algorithm: kind, extractable, usages };
    secrets.set(key, toBytes(data).slice());
    return key;
  },
  sign,
  verify: async (kind, key, signature, data) => isSame(toBytes(await sign(kind, key, data)), toBytes(signature)),
};
const crypto = { getRandomValues, randomUUID: () => uuid(4), subtle: withStubs("crypto.subtle", subtle, NEEDS_NODE) };

module.exports = {
  ...crypto,
  crypto,
  webcrypto: crypto,
  uuid,
  randomBytes: orCallback((count) => fromBytes(getRandomValues(new Uint8Array(count)))),
  randomInt: orCallback(randomInt),
  randomFill: orCallback(randomFillSync),
  randomFillSync,
  createHash,
  createHmac,
  hash: (name, data, encoding = "hex") => createHash(name).update(data).digest(encoding),
  getHashes: () => [...HASHES, ...MORE_HASHES],
  timingSafeEqual,
  pbkdf2: orCallback(pbkdf2Sync),
  pbkdf2Sync,
  hkdf: orCallback(hkdfSync),
  hkdfSync,
  scrypt: orCallback(scryptSync),
  scryptSync,
};

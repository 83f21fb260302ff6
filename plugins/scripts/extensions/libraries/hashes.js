export { md5, ripemd160, sha1 } from "@noble/hashes/legacy.js";
export { sha224, sha256, sha384, sha512, sha512_256 } from "@noble/hashes/sha2.js";

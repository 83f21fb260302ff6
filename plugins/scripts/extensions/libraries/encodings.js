export { TextDecoder } from "@exodus/bytes/encoding-lite.js";

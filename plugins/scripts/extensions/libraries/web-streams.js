export * from "./node_modules/web-streams-polyfill/dist/ponyfill.mjs";

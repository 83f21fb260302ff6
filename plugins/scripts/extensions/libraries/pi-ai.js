// The main entry has no vendor's SDK and no catalogue of models. So that npm fetches none of those SDKs, the
// overrides in package.json put a small package in their place.
export * from "@earendil-works/pi-ai";
export { generatePKCE } from "./node_modules/@earendil-works/pi-ai/dist/auth/oauth/pkce.js";

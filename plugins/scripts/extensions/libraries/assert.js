export { default as assert } from "./node_modules/assert/build/assert.js";
export { isDeepStrictEqual } from "./node_modules/assert/build/internal/util/comparisons.js";

// `node:path`.
const library = require("libraries/path");
const { withLazy, membersOf } = require("node/lazy");

const path = {
  ...library,
  toNamespacedPath: (given) => given,
  matchesGlob: (given, pattern) => require("libraries/glob")(pattern)(given),
};

module.exports = withLazy(Object.assign(path, { posix: path }), membersOf("libraries/path-win32", "win32"));

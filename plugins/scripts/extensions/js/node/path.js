// `node:path`.
const library = require("libraries/path");

const path = { ...library, toNamespacedPath: (given) => given };

module.exports = Object.assign(path, { posix: path, win32: require("errors").stub("node:path.win32") });

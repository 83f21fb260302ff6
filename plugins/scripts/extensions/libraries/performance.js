module.exports = require("unenv/node/perf_hooks").default;

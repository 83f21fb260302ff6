// `console`. Warnings and errors reach the user, and the rest shows with `--verbose`.
const { now } = require("host");

const logging =
  (isWarning) =>
  (...values) =>
    void now("log", require("node/inspect").format(...values), isWarning);
const [log, warn] = [logging(false), logging(true)];

module.exports = { console: { log, info: log, debug: log, trace: log, dir: log, table: log, warn, error: warn } };

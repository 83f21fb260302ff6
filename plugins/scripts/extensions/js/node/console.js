// `console`. Warnings and errors reach the user, and the rest shows with `--verbose`.
const { now } = require("host");
const { describe } = require("errors");

/** Most calls have only words, and those need no library. */
function format(values) {
  const given = values.map((value) => (value instanceof Error ? describe(value) : value));
  const isPlain = given.every((value) => Object(value) !== value) && !(given.length > 1 && /%/.test(String(given[0])));
  return isPlain ? given.map(String).join(" ") : require("node:util").format(...given);
}

const log = (...values) => void now("log", format(values), false);
const warn = (...values) => void now("log", format(values), true);
const [counts, starts] = [new Map(), new Map()];
const timeLog = (label = "default", ...rest) => log(`${label}: ${Date.now() - starts.get(label)}ms`, ...rest);

/** One that writes to streams of the caller's choice. */
function Console(first, second) {
  const { stdout, stderr = stdout } = first.write ? { stdout: first, stderr: second } : first;
  const to =
    (stream) =>
    (...values) =>
      void stream.write(`${require("node:util").format(...values)}\n`);
  return Object.assign(this, levels(to(stdout), to(stderr)));
}

const levels = (plain, loud) => ({
  ...Object.fromEntries("log info debug trace dir table group groupCollapsed".split(" ").map((name) => [name, plain])),
  warn: loud,
  error: loud,
  assert: (holds, ...values) => void (holds || loud("Assertion failed", ...values)),
  groupEnd() {},
  clear() {},
});

const console = {
  ...levels(log, warn),
  Console,
  count: (label = "default") => log(`${label}: ${counts.set(label, (counts.get(label) ?? 0) + 1).get(label)}`),
  countReset: (label = "default") => void counts.delete(label),
  time: (label = "default") => void starts.set(label, Date.now()),
  timeLog,
  timeEnd: timeLog,
};

module.exports = { console };

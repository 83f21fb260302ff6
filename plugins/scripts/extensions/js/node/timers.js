// Timers, on the host's clock.
const { begin, end, unlessAborted } = require("host");
const { guarded } = require("errors");

const MAX_MS = 2 ** 31;
const running = new Map();
let count = 0;

const sleep = (ms) => begin("sleep", { ms: Math.min(Math.max(Math.ceil(ms) || 0, 0), MAX_MS) });

class Timeout {
  #number = ++count;

  constructor(callback, ms, repeats) {
    this.refresh = () => {
      clear(this);
      const wait = sleep(repeats ? Math.max(ms, 1) : ms);
      running.set(this.#number, wait.id);
      wait.then(() => {
        if (running.get(this.#number) !== wait.id) return;
        running.delete(this.#number);
        if (repeats) this.refresh();
        guarded(callback);
      });
      return this;
    };
    this.refresh();
  }

  // No timer keeps pinion running.
  ref = () => this;
  unref = () => this;
  hasRef = () => false;
  close = () => clear(this);
  [Symbol.dispose] = this.close;
  [Symbol.toPrimitive] = () => this.#number;
}

function clear(timer) {
  if (running.has(Number(timer))) end(running.get(Number(timer)));
  running.delete(Number(timer));
}

const starting =
  (repeats) =>
  (callback, ms, ...given) =>
    new Timeout(() => callback(...given), ms, repeats);
const later = (ms, value, { signal } = {}) =>
  require("node/faults")
    .orAbortError(unlessAborted(sleep(ms), signal), signal)
    .then(() => value);
const soon = (value, options) => later(0, value, options);
const promising = (start, promised) => Object.assign(start, { [Symbol.for("nodejs.util.promisify.custom")]: promised });

async function* every(ms, value, options) {
  for (;;) yield await later(ms, value, options);
}

module.exports = {
  setTimeout: promising(starting(false), later),
  setInterval: starting(true),
  setImmediate: promising((callback, ...given) => starting(false)(callback, 0, ...given), soon),
  clearTimeout: clear,
  clearInterval: clear,
  clearImmediate: clear,
  clearAll: () => [...running.keys()].map(clear),
  promises: {
    setTimeout: later,
    setImmediate: soon,
    setInterval: every,
    scheduler: { wait: (ms, options) => later(ms, undefined, options), yield: () => soon() },
  },
};

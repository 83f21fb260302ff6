// Carries a value from the code that waits for a promise to the job that goes on afterwards.
//
// QuickJS has no hook for that. But a promise's reactions become jobs in the order in which they were added. So
// a reaction is added just ahead of each one, and hands the value, or the lack of one, to the very next job.
// That slows each `await`, so it begins only when this module is loaded.
const { describe, warn } = require("errors");

const { __engine: engine, queueMicrotask: enqueue } = globalThis;
const { prototype } = Promise;
const { then } = prototype;

/** The value under which each promise was made. */
const origins = new WeakMap();
/** Promises whose rejection is not reported, because somebody may be waiting for it. */
const awaited = new WeakSet();
let current;
let next;
let isOwnCall = false;

function react(promise, onValue, onError) {
  isOwnCall = true;
  try {
    return then.call(promise, onValue, onError);
  } finally {
    isOwnCall = false;
  }
}

const handing = (value) => () => {
  next = value;
};

/** `await` and `then` both read a promise's `constructor` just before they add their reaction. */
function onConstructorRead() {
  if (!isOwnCall && this !== prototype && Object.getPrototypeOf(this) === prototype) {
    awaited.add(this);
    react(this, handing(current), handing(current));
  }
  return Promise;
}

/** To await what is no promise, the engine makes one, and adds its reaction unseen. */
function onPromise(promise) {
  if (isOwnCall || Object.getPrototypeOf(promise) !== prototype) return;
  const hand = handing(current);
  origins.set(promise, current);
  react(promise, hand, (error) => {
    hand();
    // This reaction makes the engine take the rejection for handled, so the check is made here.
    if (!awaited.has(promise)) setTimeout(() => awaited.has(promise) || warn(describe(error)));
  });
}

function onAdopt(promise) {
  awaited.add(promise);
  current = origins.get(promise);
}

function onJobEnd() {
  current = next;
  next = undefined;
}

function bound(run) {
  const value = current;
  return typeof run === "function" ? (...given) => within(value, () => run(...given)) : run;
}

function observe() {
  Object.assign(engine, { onPromise, onAdopt, onJobEnd }).observe();
  Object.defineProperty(prototype, "constructor", {
    get: onConstructorRead,
    set(value) {
      Object.defineProperty(this, "constructor", { value, configurable: true, writable: true });
    },
  });
  // A subclass has a `constructor` of its own.
  // biome-ignore lint/suspicious/noThenProperty: this replaces the real one.
  prototype.then = function (onValue, onError) {
    if (Object.getPrototypeOf(this) === prototype) return then.call(this, onValue, onError);
    return then.call(this, bound(onValue), bound(onError));
  };
  globalThis.queueMicrotask = (run) => enqueue(bound(run));
}

/** The value holds until the end of this job, and for all that is awaited meanwhile. */
function enter(value) {
  current = value;
}

function within(value, run) {
  const outer = current;
  current = value;
  try {
    return run();
  } finally {
    current = outer;
  }
}

observe();

module.exports = { current: () => current, enter, within };

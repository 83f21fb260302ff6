// `node:events`. The published emitter predates the helpers that take a signal.
const EventEmitter = require("libraries/events");
const { orAbortError } = require("node/faults");
const { withLazy, membersOf } = require("node/lazy");

const helpers = () => require("libraries/event-helpers");

function on(emitter, name, options) {
  const events = helpers().on(emitter, name, options);
  const { next } = events;
  return Object.assign(events, { next: () => orAbortError(next(), options?.signal) });
}

module.exports = Object.assign(
  withLazy(EventEmitter, membersOf("libraries/event-helpers", "EventEmitterAsyncResource")),
  {
    on,
    once: (emitter, name, options) => orAbortError(helpers().once(emitter, name, options), options?.signal),
    addAbortListener: (signal, listener) => helpers().addAbortListener(signal, listener),
    getEventListeners: (target, name) =>
      (target.listeners ?? target[Symbol.for("pinion.listeners")]).call(target, name),
    getMaxListeners: (target) => target.getMaxListeners?.() ?? 0,
    setMaxListeners(count, ...targets) {
      if (targets.length === 0) EventEmitter.defaultMaxListeners = count;
      for (const target of targets) target.setMaxListeners?.(count);
    },
  },
);

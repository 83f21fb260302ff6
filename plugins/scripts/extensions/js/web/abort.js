// Events, and signals to abort.
const { guarded } = require("errors");

/** For `getEventListeners` of `node:events`. */
const LISTENERS = Symbol.for("pinion.listeners");
const stopped = new WeakSet();

class Event {
  defaultPrevented = false;
  timeStamp = performance.now();

  constructor(type, { bubbles = false, cancelable = false } = {}) {
    Object.assign(this, { type, bubbles, cancelable });
  }

  preventDefault() {
    this.defaultPrevented = this.cancelable;
  }

  stopImmediatePropagation() {
    stopped.add(this);
  }

  // Targets have no parents for an event to go on to.
  stopPropagation() {}
}

class CustomEvent extends Event {
  constructor(type, options) {
    super(type, options);
    this.detail = options?.detail ?? null;
  }
}

class MessageEvent extends Event {
  constructor(type, { data = null, origin = "", lastEventId = "", ...options } = {}) {
    super(type, options);
    Object.assign(this, { data, origin, lastEventId });
  }
}

class EventTarget {
  #listeners = [];

  addEventListener(type, listener, options) {
    if (!listener || options?.signal?.aborted || this[LISTENERS](type).includes(listener)) return;
    this.#listeners.push({ type, listener, once: options?.once });
    options?.signal?.addEventListener("abort", () => this.removeEventListener(type, listener));
  }

  removeEventListener(type, listener) {
    this.#listeners = this.#listeners.filter((it) => it.type !== type || it.listener !== listener);
  }

  dispatchEvent(event) {
    for (const name of ["target", "currentTarget"])
      Object.defineProperty(event, name, { value: this, configurable: true });
    for (const entry of this.#listeners.filter((it) => it.type === event.type)) {
      const { type, listener, once } = entry;
      if (stopped.has(event) || !this.#listeners.includes(entry)) continue;
      if (once) this.removeEventListener(type, listener);
      guarded(() => (typeof listener === "function" ? listener.call(this, event) : listener.handleEvent(event)));
    }
    return !event.defaultPrevented;
  }

  [LISTENERS](type) {
    return this.#listeners.filter((it) => it.type === type).map((it) => it.listener);
  }
}

function abort(signal, reason = new DOMException("This operation was aborted", "AbortError")) {
  if (signal.aborted) return signal;
  Object.assign(signal, { aborted: true, reason });
  if (signal.onabort) guarded(signal.onabort, new Event("abort"));
  signal.dispatchEvent(new Event("abort"));
  return signal;
}

class AbortSignal extends EventTarget {
  aborted = false;
  reason = undefined;
  onabort = null;
  [Symbol.toStringTag] = "AbortSignal";

  static abort = (reason) => abort(new AbortSignal(), reason);

  static timeout(ms) {
    const signal = new AbortSignal();
    setTimeout(() => abort(signal, new DOMException("This operation timed out", "TimeoutError")), ms);
    return signal;
  }

  static any(signals) {
    const joint = new AbortSignal();
    for (const signal of signals) {
      if (signal.aborted) abort(joint, signal.reason);
      signal.addEventListener("abort", () => abort(joint, signal.reason));
    }
    return joint;
  }

  throwIfAborted() {
    if (this.aborted) throw this.reason;
  }
}

class AbortController {
  signal = new AbortSignal();

  abort(reason) {
    abort(this.signal, reason);
  }
}

module.exports = { Event, CustomEvent, MessageEvent, EventTarget, AbortSignal, AbortController };

// Events, and signals to abort.
const { guarded } = require("errors");

class Event {
  constructor(type) {
    this.type = type;
  }
}

class EventTarget {
  #listeners = [];

  addEventListener(type, listener, options) {
    this.removeEventListener(type, listener);
    this.#listeners.push({ type, listener, once: options?.once });
  }

  removeEventListener(type, listener) {
    this.#listeners = this.#listeners.filter((it) => it.type !== type || it.listener !== listener);
  }

  dispatchEvent(event) {
    for (const { type, listener, once } of this.#listeners.filter((it) => it.type === event.type)) {
      if (once) this.removeEventListener(type, listener);
      guarded(listener, Object.assign(event, { target: this }));
    }
    return true;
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

module.exports = { Event, EventTarget, AbortSignal, AbortController };

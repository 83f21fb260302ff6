// `node:async_hooks`: stores that follow a call through all that it awaits.
const context = () => require("node/async-context");

class AsyncResource {
  #stores = context().current();

  static bind = (run, _type, self) => new AsyncResource().bind(run, self);

  runInAsyncScope(run, self, ...given) {
    return context().within(this.#stores, () => run.apply(self, given));
  }

  bind(run, self) {
    const resource = this;
    return function (...given) {
      return resource.runInAsyncScope(run, self ?? this, ...given);
    };
  }

  emitDestroy() {
    return this;
  }
}

class AsyncLocalStorage {
  /** `disable` replaces it, which puts all earlier stores out of reach. */
  #key = {};
  #context = context();
  #defaultValue;

  static bind = (run) => AsyncResource.bind(run);
  static snapshot = () => AsyncResource.bind((run, ...given) => run(...given));

  constructor({ defaultValue, name = "" } = {}) {
    this.#defaultValue = defaultValue;
    this.name = name;
  }

  #with(store) {
    return new Map(this.#context.current()).set(this.#key, store);
  }

  getStore() {
    const stores = this.#context.current();
    return stores?.has(this.#key) ? stores.get(this.#key) : this.#defaultValue;
  }

  run(store, run, ...given) {
    return this.#context.within(this.#with(store), () => run(...given));
  }

  exit(run, ...given) {
    return this.run(undefined, run, ...given);
  }

  enterWith(store) {
    this.#context.enter(this.#with(store));
  }

  disable() {
    this.#key = {};
  }
}

module.exports = { AsyncLocalStorage, AsyncResource };

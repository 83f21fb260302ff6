// As much of streams as files and commands need. Nothing here holds a writer back.
const EventEmitter = require("libraries/events");
const { toBytes, fromBytes } = require("node/bytes");
const { StringDecoder } = require("web/text");

class Readable extends EventEmitter {
  #held = [];
  #decoder;
  #flows = false;

  constructor({ encoding } = {}) {
    super();
    if (encoding) this.setEncoding(encoding);
    this.on("newListener", (name) => name === "data" && this.resume());
  }

  setEncoding(encoding) {
    this.#decoder = new StringDecoder(encoding);
    return this;
  }

  resume() {
    queueMicrotask(() => {
      this.#flows = true;
      for (const data of this.#held.splice(0)) this.push(data);
    });
    return this;
  }

  pause() {
    this.#flows = false;
    return this;
  }

  /** Null ends it. */
  push(data) {
    if (!this.#flows) return this.#held.push(data) > 0;
    if (data !== null)
      return this.emit("data", this.#decoder ? this.#decoder.write(toBytes(data)) : fromBytes(toBytes(data)));
    const rest = this.#decoder?.end();
    if (rest) this.emit("data", rest);
    this.emit("end");
    return this.emit("close");
  }

  destroy(error) {
    if (error) this.emit("error", error);
    this.pause().emit("close");
  }

  pipe(target) {
    this.on("data", (data) => target.write(data)).on("end", () => target.end());
    return target;
  }

  [Symbol.asyncIterator]() {
    return iterate(this, "data");
  }
}

/** The values of one kind of event, until `close`. It listens from now on. */
function iterate(emitter, name) {
  const queue = new (require("web/queue").Queue)();
  emitter
    .on(name, (value) => queue.push(value))
    .on("error", (error) => queue.end(error))
    .on("close", () => queue.end());
  return queue[Symbol.asyncIterator]();
}

class Writable extends EventEmitter {
  writable = true;
  #last = Promise.resolve();
  #target;

  constructor(target) {
    super();
    this.#target = target;
  }

  #inTurn(work, callback) {
    const ended = (error) => {
      if (typeof callback === "function") callback(error);
      if (error && this.listenerCount("error") > 0) this.emit("error", error);
    };
    this.#last = this.#last.then(() => new Promise(work)).then(ended);
  }

  write(data, encoding, callback = encoding) {
    this.#inTurn((done) => this.#target.write(toBytes(data, encoding), "buffer", done), callback);
    return true;
  }

  end(data, callback = data) {
    if (data !== undefined && typeof data !== "function") this.write(data);
    this.writable = false;
    this.#inTurn((done) => (this.#target.final ? this.#target.final(done) : done()), callback);
    this.#last.then(() => ["finish", "close"].map((name) => this.emit(name)));
    return this;
  }

  destroy() {
    return this.end();
  }
}

module.exports = { Readable, Writable, iterate };

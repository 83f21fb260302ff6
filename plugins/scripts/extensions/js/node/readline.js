// `node:readline`, for the lines of a stream. It edits no line, since an extension has no terminal.
const EventEmitter = require("node:events");
const { toBytes } = require("node/bytes");

class Interface extends EventEmitter {
  closed = false;
  terminal = false;
  #prompt;
  #detach;
  #answer;

  constructor(first, second) {
    super();
    const { input, output, prompt = "> ", signal } = first.on ? { input: first, output: second } : first;
    Object.assign(this, { input, output });
    this.#prompt = prompt;
    const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
    let [rest, endsInReturn] = ["", false];
    const listeners = {
      data: (data) => {
        const text = typeof data === "string" ? data : decoder.decode(toBytes(data), { stream: true });
        const lines = (endsInReturn ? text.replace(/^\n/, "") : text).split(/\r\n|\n|\r/);
        lines[0] = rest + lines[0];
        [rest, endsInReturn] = [lines.pop(), text.endsWith("\r")];
        for (const line of lines) this.#take(line);
      },
      end: () => {
        if (rest) this.#take(rest);
        this.close();
      },
      error: (error) => this.emit("error", error),
    };
    for (const pair of Object.entries(listeners)) input.on(...pair);
    this.#detach = () => Object.entries(listeners).map((pair) => input.off(...pair));
    signal?.addEventListener("abort", () => this.close());
    input.resume();
  }

  #take(line) {
    const answer = this.#answer;
    this.#answer = undefined;
    if (answer) answer(line);
    else this.emit("line", line);
  }

  question(query, options, callback = options) {
    this.output?.write(query);
    this.#answer = callback;
  }

  setPrompt(prompt) {
    this.#prompt = prompt;
  }

  prompt() {
    this.output?.write(this.#prompt);
  }

  pause() {
    this.input.pause();
    return this;
  }

  resume() {
    this.input.resume();
    return this;
  }

  close() {
    if (this.closed) return;
    this.closed = true;
    this.pause().#detach();
    this.emit("close");
  }

  [Symbol.asyncIterator]() {
    // It listens from now on, and not from the first `next`.
    const events = EventEmitter.on(this, "line", { close: ["close"] });
    return (async function* () {
      for await (const [line] of events) yield line;
    })();
  }
}

class PromisingInterface extends Interface {
  question(query) {
    return new Promise((resolve) => super.question(query, resolve));
  }
}

const moduleOf = (Kind) => ({ Interface: Kind, createInterface: (...given) => new Kind(...given) });

module.exports = { ...moduleOf(Interface), promises: moduleOf(PromisingInterface) };

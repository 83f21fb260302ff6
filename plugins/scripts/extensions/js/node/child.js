// `ChildProcess`: a command in pinion's sandbox, or the extension's own child agent if the command is `pi`.
const EventEmitter = require("node:events");
const { Readable, Writable, PassThrough } = require("node:stream");
const { now, begin, end } = require("host");
const { guarded } = require("errors");
const { abortError, systemError } = require("node/faults");

const SIGNALS = { 137: "SIGKILL", 143: "SIGTERM" };
/** A process that a command left behind can hold its pipes open. */
const AFTER_EXIT_MS = 200;
/** The host shows no real process ids, so these lie above any that a system gives. */
let nextPid = 5_000_000;
const running = new Map();

/** Starts a command. `done` settles when all its output has been passed on. */
function startCommand(describe, { started, output, exited }) {
  const starting = begin("spawn", { command: describe() });
  const send = (bytes, done) =>
    starting
      .then(() => begin("write", { of: starting.id, isLast: !bytes }, bytes))
      .then(
        () => done(),
        () => done(),
      );
  const follow = async () => {
    await starting;
    started();
    const { promise: lingered, resolve } = Promise.withResolvers();
    let timer;
    for (;;) {
      const next = begin("next", { of: starting.id }, undefined, true);
      const { value, bytes } = await (timer ? Promise.race([next, lingered]) : next);
      if (typeof value === "string") output(value, bytes);
      else if (typeof value === "number") exited(value);
      else return clearTimeout(timer);
      if (timer || typeof value === "number") timer = timer?.refresh() ?? setTimeout(() => resolve({}), AFTER_EXIT_MS);
    }
  };
  return {
    stdin: new Writable({ write: (bytes, _, done) => send(bytes, done), final: (done) => send(undefined, done) }),
    stop: (isKill) => void starting.then(() => now("signal", starting.id, isKill), Boolean),
    done: follow().finally(() => end(starting.id)),
  };
}

function startAgent(args, { cwd, env }, hasInput, { started, output, exited }) {
  const [stdin, controller] = [new PassThrough(), new AbortController()];
  const [stdout, stderr] = ["stdout", "stderr"].map((name) => (text) => output(name, Buffer.from(text)));
  const call = { args, cwd, env, stdin: hasInput ? stdin : [], stdout, stderr, signal: controller.signal };
  const done = Promise.resolve()
    .then(started)
    .then(() => require("pi/program").run(call))
    .then((code) => exited(controller.signal.aborted ? 143 : code));
  return { stdin, stop: () => controller.abort(), done };
}

class ChildProcess extends EventEmitter {
  exitCode = null;
  signalCode = null;
  killed = false;
  #process;

  /** `describe` gives the command for the host, and throws if the user refuses it. */
  constructor(file, args, options, describe) {
    super();
    const piped = (index) =>
      ((Array.isArray(options.stdio) ? options.stdio[index] : options.stdio) ?? "pipe") === "pipe";
    const [stdout, stderr] = [1, 2].map((index) => (piped(index) ? new Readable({ read() {} }) : null));
    const agentArgs = !options.shell && require("pi/program").isProgram(file, args);
    const hooks = {
      started: () => guarded(() => this.emit("spawn")),
      output: (name, bytes) => guarded(() => this.#output(name, bytes, options.stdio)),
      exited: (code) => this.#exited(code),
    };
    try {
      this.#process = agentArgs ? startAgent(agentArgs, options, piped(0), hooks) : startCommand(describe, hooks);
    } catch (error) {
      this.#process = { stdin: new PassThrough(), stop() {}, done: Promise.reject(error) };
    }
    const stdin = piped(0) ? this.#process.stdin : null;
    Object.assign(this, { pid: nextPid++, stdin, stdout, stderr, stdio: [stdin, stdout, stderr], spawnfile: file });
    running.set(this.pid, this);
    guarded(() => this.#watch(options));
  }

  #output(name, bytes, stdio) {
    const target = stdio?.[name === "stdout" ? 1 : 2];
    if (typeof target === "number" && target > 2) require("node:fs").writeSync(target, bytes);
    else this[name]?.push(bytes);
  }

  #exited(code) {
    running.delete(this.pid);
    this.signalCode = (this.killed && SIGNALS[code]) || null;
    this.exitCode = this.signalCode ? null : code;
    guarded(() => this.emit("exit", this.exitCode, this.signalCode));
  }

  async #watch({ timeout, signal, killSignal }) {
    const timer = timeout > 0 && setTimeout(() => this.kill(killSignal), timeout);
    const abort = () => this.kill(killSignal) && guarded(() => this.emit("error", abortError(signal)));
    if (signal?.aborted) queueMicrotask(abort);
    signal?.addEventListener("abort", abort);
    await this.#process.done.catch((error) => guarded(() => this.emit("error", error)));
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
    running.delete(this.pid);
    const drain = (stream) =>
      new Promise((resolve) => {
        if (!stream || stream.destroyed) return resolve();
        stream.once("close", resolve).push(null);
        if (stream.readableFlowing === null) stream.resume();
      });
    await Promise.all([this.stdout, this.stderr].map(drain));
    this.emit("close", this.exitCode, this.signalCode);
  }

  kill(signal = "SIGTERM") {
    if (!running.has(this.pid)) return false;
    if (signal === 0) return true;
    this.killed = true;
    this.#process.stop(signal === "SIGKILL" || signal === 9);
    return true;
  }

  // No child keeps pinion running.
  ref() {}
  unref() {}
}

/** `process.kill`, which reaches only the extension's own children. A signal goes to a child's whole group. */
function kill(pid, signal) {
  const isSelf = pid === process.pid && signal === 0;
  if (!isSelf && !running.get(Math.abs(pid))?.kill(signal)) throw systemError("ESRCH", "kill");
  return true;
}

module.exports = { ChildProcess, kill };

// `node:child_process`. Commands run in pinion's sandbox, with the session's environment and no terminal.
const EventEmitter = require("libraries/events");
const { now, raw, begin, end, need } = require("host");
const { guarded, unsupported } = require("errors");
const { toBytes, fromBytes, joined } = require("node/bytes");
const { Readable, Writable } = require("node/stream");

const SIGNALS = { 137: "SIGKILL", 143: "SIGTERM" };
/** A process that it left behind can hold its pipes open. */
const AFTER_EXIT_MS = 200;
const MAX_BUFFER = 1 << 20;

/** The arguments and the options can each be left out. */
function sorted(given) {
  const options = given.find((it) => it && typeof it === "object" && !Array.isArray(it)) ?? {};
  return [given.find(Array.isArray) ?? [], options, given.find((it) => typeof it === "function")];
}

function describe(file, args, { cwd, env, shell, stdio, timeout }) {
  if ([stdio].flat().includes("inherit")) throw unsupported("a command with the terminal for its stdio");
  const [program, ...rest] = shell ? [shell === true ? "sh" : shell, "-c", [file, ...args].join(" ")] : [file, ...args];
  const added = require("node/process").additions(env);
  // With its environment set, one program could be made to run any other.
  need(`process:${added.length > 0 ? "*" : program}`);
  const hasInput = [stdio].flat()[0] !== "ignore";
  return {
    program,
    args: rest.map(String),
    env: added,
    cwd: cwd && String(cwd),
    hasInput,
    timeoutMs: timeout || undefined,
  };
}

async function follow(child, starting) {
  await starting;
  child.emit("spawn");
  const { promise: lingered, resolve } = Promise.withResolvers();
  let timer;
  for (;;) {
    const next = begin("next", { of: starting.id }, undefined, true);
    const { value, bytes } = await (timer ? Promise.race([next, lingered]) : next);
    if (typeof value === "string") guarded(() => child[value].push(bytes));
    else if (typeof value !== "number") break;
    else {
      child.signalCode = (child.killed && SIGNALS[value]) || null;
      child.exitCode = child.signalCode ? null : value;
      guarded(() => child.emit("exit", child.exitCode, child.signalCode));
    }
    if (timer || typeof value === "number") timer = timer?.refresh() ?? setTimeout(() => resolve({}), AFTER_EXIT_MS);
  }
  clearTimeout(timer);
}

function spawn(file, ...given) {
  const [args, options] = sorted(given);
  const child = Object.assign(new EventEmitter(), { exitCode: null, signalCode: null, killed: false });
  let starting;
  try {
    starting = begin("spawn", { command: describe(file, args, options) });
  } catch (error) {
    starting = Promise.reject(error);
  }
  const send = (bytes, done) =>
    starting.then(() => begin("write", { of: starting.id, isLast: !bytes }, bytes)).then(() => done(), done);
  const kill = (signal) => {
    child.killed = true;
    starting.then(() => now("signal", starting.id, signal === "SIGKILL" || signal === 9), Boolean);
    return true;
  };
  const stdin = new Writable({ write: (bytes, _, done) => send(bytes, done), final: (done) => send(undefined, done) });
  Object.assign(child, {
    pid: starting.id,
    stdin,
    stdout: new Readable(),
    stderr: new Readable(),
    kill,
    unref: () => child,
  });
  const timer = options.timeout && setTimeout(kill, options.timeout, "SIGKILL");
  const abort = () => kill("SIGKILL");
  if (options.signal?.aborted) abort();
  options.signal?.addEventListener("abort", abort);
  follow(child, starting)
    .catch((error) => child.emit("error", error))
    .finally(() => {
      clearTimeout(timer);
      options.signal?.removeEventListener("abort", abort);
      if (starting.id !== undefined) end(starting.id);
      for (const stream of [child.stdout, child.stderr]) stream.push(null);
      queueMicrotask(() => child.emit("close", child.exitCode, child.signalCode));
    });
  return child;
}

const failed = (file, stderr, facts) => Object.assign(new Error(`Command failed: ${file}\n${stderr}`), facts);

function execFile(file, ...given) {
  const [args, options, callback] = sorted(given);
  const [child, outputs] = [spawn(file, args, options), [[], []]];
  let [fault, size] = [null, 0];
  for (const [index, stream] of [child.stdout, child.stderr].entries()) {
    stream.on("data", (data) => {
      size += data.length;
      if (size <= (options.maxBuffer ?? MAX_BUFFER)) return outputs[index].push(data);
      fault ??= Object.assign(new RangeError("maxBuffer length exceeded"), {
        code: "ERR_CHILD_PROCESS_STDIO_MAXBUFFER",
      });
      child.kill("SIGKILL");
    });
  }
  child.on("error", (error) => {
    fault = error;
  });
  return child.on("close", (code, signal) => {
    const [stdout, stderr] = outputs.map((pieces) => fromBytes(joined(pieces), options.encoding ?? "utf8"));
    const error = fault ?? (code === 0 ? null : failed(file, stderr, { code, signal, killed: child.killed }));
    if (callback) guarded(callback, error && Object.assign(error, { stdout, stderr }), stdout, stderr);
  });
}

function spawnSync(file, ...given) {
  const [args, options] = sorted(given);
  try {
    const all = raw(["run", describe(file, args, options)], toBytes(options.input ?? ""));
    const start = all.indexOf(10) + 1;
    const { code, stdoutBytes } = JSON.parse(fromBytes(all.subarray(0, start), "utf8"));
    const [stdout, stderr] = [all.slice(start, start + stdoutBytes), all.slice(start + stdoutBytes)].map((it) =>
      fromBytes(it, options),
    );
    const late = code === null && {
      signal: "SIGKILL",
      error: Object.assign(new Error(`${file} timed out`), { code: "ETIMEDOUT" }),
    };
    return { status: code, signal: null, stdout, stderr, output: [null, stdout, stderr], ...late };
  } catch (error) {
    return { status: null, signal: null, stdout: null, stderr: null, error };
  }
}

function execFileSync(file, ...given) {
  const { error, ...facts } = spawnSync(file, ...given);
  if (error || facts.status !== 0) throw error ?? failed(file, facts.stderr, facts);
  return facts.stdout;
}

const inShell =
  (run) =>
  (line, ...given) =>
    run(line, { shell: true, ...sorted(given)[1] }, sorted(given)[2]);
const promising = (run) => {
  const promised = (...given) =>
    new Promise((resolve, reject) =>
      run(...given, (error, stdout, stderr) => (error ? reject(error) : resolve({ stdout, stderr }))),
    );
  return Object.assign(run, { [Symbol.for("nodejs.util.promisify.custom")]: promised });
};

module.exports = {
  spawn,
  spawnSync,
  execFile: promising(execFile),
  exec: promising(inShell(execFile)),
  execFileSync,
  execSync: inShell(execFileSync),
};

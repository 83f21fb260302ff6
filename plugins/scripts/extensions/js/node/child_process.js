// `node:child_process`. Commands run in pinion's sandbox, with the session's environment and no terminal.
const { raw, need } = require("host");
const { NEEDS_NODE, guarded, stub } = require("errors");
const { toBytes, fromBytes, joined } = require("node/bytes");

const MAX_BUFFER = 1 << 20;

/** The arguments and the options can each be left out. */
function sorted(given) {
  const options = given.find((it) => it && typeof it === "object" && !Array.isArray(it)) ?? {};
  return [given.find(Array.isArray) ?? [], options, given.find((it) => typeof it === "function")];
}

function describe(file, args, { cwd, env, shell, stdio, timeout }) {
  if ([stdio].flat()[0] === "inherit") throw require("errors").unsupported("a command that reads the terminal");
  const [program, ...rest] = shell ? [shell === true ? "sh" : shell, "-c", [file, ...args].join(" ")] : [file, ...args];
  const added = require("node/environment").additions(env);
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

function spawn(file, ...given) {
  const [args, options] = sorted(given);
  return new (require("node/child").ChildProcess)(file, args, options, () => describe(file, args, options));
}

const failed = (file, stderr, facts) => Object.assign(new Error(`Command failed: ${file}\n${stderr}`), facts);

function execFile(file, ...given) {
  const [args, options, callback] = sorted(given);
  const [child, outputs] = [spawn(file, args, { ...options, stdio: "pipe" }), [[], []]];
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
  const promised = (...given) => {
    const { promise, resolve, reject } = Promise.withResolvers();
    const child = run(...given, (error, stdout, stderr) => (error ? reject(error) : resolve({ stdout, stderr })));
    return Object.assign(promise, { child });
  };
  return Object.assign(run, { [Symbol.for("nodejs.util.promisify.custom")]: promised });
};

module.exports = {
  spawn,
  spawnSync,
  fork: stub("child_process.fork", NEEDS_NODE),
  execFile: promising(execFile),
  exec: promising(inShell(execFile)),
  execFileSync,
  execSync: inShell(execFileSync),
};

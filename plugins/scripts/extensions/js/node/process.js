// `process`.
const { about, now } = require("host");
const { stubs, guarded } = require("errors");
const { env } = require("node/environment");
const { withLazy, membersOf } = require("node/lazy");

/** The host does not say who the user is. Files report the same owner, so checks of ownership pass. */
const USER_ID = 1000;
const EMITTER = `on once off addListener prependListener prependOnceListener removeListener removeAllListeners emit
  listeners rawListeners listenerCount eventNames setMaxListeners getMaxListeners`.split(/\s+/);

const started = performance.now();
const nanoseconds = () => BigInt(Math.round(performance.now() * 1e6));

function hrtime([seconds, rest] = [0, 0]) {
  const elapsed = nanoseconds() - BigInt(seconds) * 1_000_000_000n - BigInt(rest);
  return [Number(elapsed / 1_000_000_000n), Number(elapsed % 1_000_000_000n)];
}

function memoryUsage() {
  const bytes = globalThis.__engine.heapBytes();
  return { rss: bytes, heapTotal: bytes, heapUsed: bytes, external: 0, arrayBuffers: 0 };
}

let emitter;

/** No signal reaches an extension. Its listeners to `exit` run when it is shut down. */
function events() {
  if (emitter) return emitter;
  emitter = new (require("node:events"))().setMaxListeners(0);
  return emitter.on("newListener", (name) => name === "exit" && require("pi/events").alsoHear("session_shutdown"));
}

const delegate =
  (name) =>
  (...given) => {
    const result = events()[name](...given);
    return result === emitter ? process : result;
  };

const process = {
  [Symbol.toStringTag]: "process",
  env,
  title: "pi",
  platform: about.os === "macos" ? "darwin" : about.os,
  arch: { x86_64: "x64", aarch64: "arm64" }[about.arch] ?? about.arch,
  // Extensions use it to make names of their own.
  pid: 100_000 + (now("random") % 900_000),
  ppid: 1,
  argv: ["node", "pi"],
  argv0: "node",
  execArgv: [],
  execPath: "node",
  exitCode: undefined,
  version: "v22.19.0",
  versions: { node: "22.19.0" },
  release: { name: "node" },
  features: {},
  cwd: () => about.cwd,
  umask: () => 0o022,
  ...Object.fromEntries(["getuid", "geteuid", "getgid", "getegid"].map((name) => [name, () => USER_ID])),
  uptime: () => (performance.now() - started) / 1000,
  hrtime: Object.assign(hrtime, { bigint: nanoseconds }),
  memoryUsage: Object.assign(memoryUsage, { rss: () => memoryUsage().rss }),
  nextTick: (callback, ...given) => queueMicrotask(() => guarded(callback, ...given)),
  emitWarning: (warning) => void now("log", String(warning), true),
  getBuiltinModule: (name) => require("node/index").builtin(name),
  kill: (pid, signal) => require("node/child").kill(pid, signal),
  ...Object.fromEntries(EMITTER.map((name) => [name, delegate(name)])),
  ...stubs("process", "exit abort chdir cpuUsage"),
};

withLazy(process, { ...membersOf("node/stdio", "stdout stderr"), stdin: () => require("node/stdio").emptyInput() });

module.exports = { process, navigator: { userAgent: "Node.js/22", language: "en-US", hardwareConcurrency: 1 } };

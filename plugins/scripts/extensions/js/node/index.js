// Node's modules in QuickJS, by their names. Each is loaded when it is first asked for.
const { NEEDS_NODE, withStubs } = require("errors");

const MODULES = {
  assert: () => require("libraries/assert").assert,
  "assert/strict": () => require("libraries/assert").assert.strict,
  async_hooks: () => require("node/async_hooks"),
  buffer: () => require("node/buffer"),
  child_process: () => require("node/child_process"),
  console: () => console,
  constants() {
    const { fs, os } = require("libraries/constants");
    return { ...os.errno, ...os.signals, ...fs };
  },
  crypto: () => require("node/crypto"),
  diagnostics_channel: () => require("libraries/diagnostics"),
  events: () => require("node/events"),
  fs: () => require("node/fs"),
  "fs/promises": () => require("node/fs").promises,
  http: () => require("node/http").clientFor("http:"),
  https: () => require("node/http").clientFor("https:"),
  module: () => ({ createRequire: require("modules/load").requireFrom, builtinModules: NAMES, isBuiltin }),
  net: () => require("node/net"),
  os: () => require("node/os"),
  path: () => require("node/path"),
  "path/posix": () => require("node/path"),
  "path/win32": () => require("node/path").win32,
  perf_hooks: () => require("libraries/performance"),
  process: () => process,
  querystring: () => require("libraries/querystring"),
  readline: () => require("node/readline"),
  "readline/promises": () => require("node/readline").promises,
  stream: () => require("node/stream"),
  "stream/consumers": () => require("node/consumers"),
  "stream/promises": () => require("node/stream").promises,
  "stream/web": () => require("web/streams"),
  string_decoder: () => require("libraries/string-decoder"),
  timers: () => require("node/timers"),
  "timers/promises": () => require("node/timers").promises,
  tty: () => ({ isatty: () => false }),
  url: () => require("node/url"),
  util: () => require("node/util"),
  "util/types": () => require("node/util").types,
  // The library for `structuredClone` looks for `MessageChannel`, and does without it.
  worker_threads: () => ({
    isMainThread: true,
    threadId: 0,
    parentPort: null,
    workerData: null,
    MessageChannel: undefined,
  }),
  zlib: () => require("node/zlib"),
  cluster: () => ({ isPrimary: true, isMaster: true, isWorker: false }),
};
/** These can be imported, and throw when they are used. */
const ONLY_IN_NODE = "dgram dns dns/promises domain http2 inspector repl tls v8 vm wasi".split(" ");
const NAMES = [...Object.keys(MODULES), ...ONLY_IN_NODE];
const made = new Map();

const isBuiltin = (name) => name.startsWith("node:") || NAMES.includes(name);

function make(name) {
  const members = Object.hasOwn(MODULES, name) ? MODULES[name]() : {};
  // Code asks these for members that may be missing, and must not get a stub.
  const isWhole = typeof members === "function" || name === "process" || name === "constants";
  return isWhole ? members : withStubs(`node:${name}`, members, NEEDS_NODE);
}

/** The module of this name, with or without `node:`. Undefined if Node.js has none. */
function builtin(name) {
  if (!isBuiltin(name)) return undefined;
  const bare = name.replace(/^node:/, "");
  if (!made.has(bare)) made.set(bare, make(bare));
  return made.get(bare);
}

module.exports = { builtin };

// The modules that come with pinion, by the names that extensions import.
const { withStubs } = require("errors");

const NODE = {
  buffer: () => require("node/buffer"),
  child_process: () => require("node/child_process"),
  console: () => console,
  crypto: () => require("node/crypto"),
  events: () => require("libraries/events"),
  fs: () => require("node/fs"),
  "fs/promises": () => require("node/fs").promises,
  module: () => ({ createRequire: require("modules/load").requireFrom, builtinModules: Object.keys(NODE) }),
  os: () => require("node/os"),
  path: () => require("node/path"),
  "path/posix": () => require("node/path"),
  perf_hooks: () => ({ performance }),
  process: () => process,
  readline: () => require("node/readline"),
  stream: () => require("node/stream"),
  string_decoder: () => ({ StringDecoder: require("web/text").StringDecoder }),
  timers: () => require("node/timers"),
  "timers/promises": () => require("node/timers").promises,
  tty: () => ({ isatty: () => false }),
  url: () => require("node/url"),
  util: () => require("node/util"),
};
const OTHERS_OF_NODE =
  /^(assert|async_hooks|cluster|constants|dgram|diagnostics_channel|dns|http2?|https|inspector|net|querystring|readline|repl|stream|tls|util|v8|vm|worker_threads|zlib)(\/|$)/;
const PI = {
  ai: () => require("packages/ai"),
  "coding-agent": () => require("packages/coding-agent"),
  tui: () => require("packages/tui"),
};

/** Undefined if the name is that of a file or of a dependency. */
function provided(name) {
  const bare = name.replace(/^node:/, "");
  const [, pi] = /^@(?:earendil-works|mariozechner)\/pi-(ai|coding-agent|tui|agent-core)(\/|$)/.exec(name) ?? [];
  const [isTypebox, part] = /^(?:@sinclair\/)?typebox(?:\/(value|compile)r?)?$/.exec(name) ?? [];
  if (isTypebox) return part ? require("libraries/typebox")[part] : require("packages/typebox");
  if (pi) return withStubs(name, PI[pi]?.() ?? {});
  if (bare === "process" || bare === "events") return NODE[bare]();
  if (Object.hasOwn(NODE, bare) || bare !== name || OTHERS_OF_NODE.test(name)) {
    return withStubs(`node:${bare}`, NODE[bare]?.() ?? {});
  }
}

module.exports = { provided };

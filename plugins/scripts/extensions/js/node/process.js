// `process`. Its environment is read one variable at a time, each of which the user has to grant.
const { about, now, show } = require("host");
const { stubs, guarded } = require("errors");

const known = new Map(Object.entries({ HOME: about.home ?? undefined, TMPDIR: about.tempDir, PWD: about.cwd }));
const assigned = new Set();

function inherited(name) {
  try {
    return now("variable", name) ?? undefined;
  } catch {
    // The user has been told how to grant it.
    return undefined;
  }
}

function variable(name) {
  if (typeof name !== "string") return undefined;
  if (!known.has(name)) known.set(name, inherited(name));
  return known.get(name);
}

function assign(name, value) {
  known.set(name, value);
  assigned.add(name);
  return true;
}

const env = new Proxy(
  {},
  {
    get: (target, name) => target[name] ?? variable(name),
    has: (_, name) => variable(name) !== undefined,
    set: (_, name, value) => assign(name, String(value)),
    deleteProperty: (_, name) => assign(name, undefined),
    ownKeys: () => [...new Set([...known.keys(), ...now("variables")])].filter((name) => variable(name) !== undefined),
    getOwnPropertyDescriptor: (_, name) =>
      variable(name) === undefined
        ? undefined
        : { value: variable(name), enumerable: true, configurable: true, writable: true },
  },
);

/** What a command is to get beyond the session's own environment. */
function additions(wanted = env) {
  const isNew = ([name, value]) => value !== undefined && (assigned.has(name) || known.get(name) !== value);
  return Object.entries(wanted)
    .filter(isNew)
    .map(([name, value]) => [name, String(value)]);
}

/** The terminal is pinion's. Only a notification gets through, and all else is logged. */
const output = {
  isTTY: false,
  get columns() {
    return now("size")?.columns;
  },
  get rows() {
    return now("size")?.rows;
  },
  write(data) {
    const [text, code] = [String(data), String(data).slice(1)];
    const [, words] = (text.startsWith("\x1b") && /^\](?:777;notify;|9;(?!\d)|99;[^;]*;)(\P{Cc}*)/u.exec(code)) || [];
    if (words !== undefined || text === "\x07")
      show("alert", { text: words?.replace(";", ": ") ?? "It wants your attention." });
    else if (text.startsWith("\x1b")) stubs("process.stdout", "write", "It cannot drive the terminal.").write();
    else now("log", text, false);
    return true;
  },
  on: () => output,
  off: () => output,
};

const started = now("uptime");
const elapsedNs = () => BigInt(now("uptime")) * 1_000_000n;
const listen = () => process;
const process = {
  env,
  platform: about.os === "macos" ? "darwin" : about.os,
  arch: { x86_64: "x64", aarch64: "arm64" }[about.arch] ?? about.arch,
  // Extensions use it to make names of their own.
  pid: 100_000 + (now("random") % 900_000),
  argv: ["pinion"],
  execArgv: [],
  execPath: "pinion",
  version: "v22.0.0",
  versions: { node: "22.0.0" },
  stdout: output,
  stderr: output,
  stdin: { isTTY: false },
  cwd: () => about.cwd,
  uptime: () => (now("uptime") - started) / 1000,
  hrtime: Object.assign(() => [Math.floor(now("uptime") / 1000), (now("uptime") % 1000) * 1e6], { bigint: elapsedNs }),
  nextTick: (callback, ...given) => queueMicrotask(() => guarded(callback, ...given)),
  emitWarning: (warning) => void now("log", String(warning), true),
  getBuiltinModule: (name) => require("modules/provided").provided(name),
  // No signal reaches an extension, and all that it has started ends with the session.
  ...Object.fromEntries(["on", "once", "off", "addListener", "removeListener"].map((name) => [name, listen])),
  ...stubs("process", "exit chdir kill memoryUsage"),
};

module.exports = { process, additions };

// `node:os`. The host tells an extension little about the machine, so the rest are fixed values of the right form.
const { about } = require("host");
const { withLazy } = require("node/lazy");

/** All that WebAssembly can address. */
const MEMORY_BYTES = 2 ** 32;

const homedir = () => about.home ?? about.cwd;

const os = {
  EOL: "\n",
  devNull: "/dev/null",
  homedir,
  tmpdir: () => about.tempDir,
  platform: () => process.platform,
  arch: () => process.arch,
  machine: () => about.arch,
  type: () => (about.os === "macos" ? "Darwin" : "Linux"),
  release: () => "0.0.0",
  version: () => "",
  hostname: () => "localhost",
  userInfo: () => ({
    username: homedir().split("/").at(-1),
    uid: process.getuid(),
    gid: process.getgid(),
    homedir: homedir(),
    shell: null,
  }),
  endianness: () => "LE",
  availableParallelism: () => 1,
  cpus: () => [{ model: "WebAssembly", speed: 0, times: { user: 0, nice: 0, sys: 0, idle: 0, irq: 0 } }],
  loadavg: () => [0, 0, 0],
  totalmem: () => MEMORY_BYTES,
  freemem: () => MEMORY_BYTES - process.memoryUsage.rss(),
  uptime: () => process.uptime(),
  networkInterfaces: () => ({}),
  getPriority: () => 0,
};

module.exports = withLazy(os, { constants: () => require("libraries/constants").os });

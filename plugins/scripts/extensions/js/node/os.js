// `node:os`.
const { about } = require("host");

module.exports = {
  EOL: "\n",
  devNull: "/dev/null",
  homedir: () => about.home ?? about.cwd,
  tmpdir: () => about.tempDir,
  platform: () => process.platform,
  arch: () => process.arch,
  type: () => (about.os === "macos" ? "Darwin" : "Linux"),
  endianness: () => "LE",
  availableParallelism: () => 1,
};

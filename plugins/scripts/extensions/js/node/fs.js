// `node:fs`: each function blocking, with a callback, and with a promise.
const { NEEDS_NODE, withStubs, guarded } = require("errors");
const { withLazy, membersOf } = require("node/lazy");
const stats = require("node/fs/stats");

const PARTS = {
  files: "readFile writeFile appendFile copyFile truncate",
  folders: "readdir opendir mkdir mkdtemp unlink rmdir rm cp rename",
  descriptors: "open close read write writev fstat ftruncate fchmod futimes fsync fdatasync",
};

const part = (name) => require(`node/fs/${name}`);
const callsOf = ([from, names]) =>
  names.split(" ").map((name) => [name, (...given) => part(from).calls[name](...given)]);
const blocking = {
  ...stats.calls,
  ...Object.fromEntries(Object.entries(PARTS).flatMap(callsOf)),
  glob: (...given) => part("glob").glob(...given),
};

const each = (change) => Object.fromEntries(Object.entries(blocking).map(change));
const awaiting = {
  ...each(([name, run]) => [name, async (...given) => run(...given)]),
  cp: (...given) => part("folders").cpAwaiting(...given),
};

const withCallback =
  (name) =>
  (...given) => {
    const callback = typeof given.at(-1) === "function" ? given.pop() : () => {};
    const buffer = ["read", "write", "writev"].includes(name) ? [given[1]] : [];
    awaiting[name](...given).then(
      (value) => guarded(callback, null, value, ...buffer),
      (error) => guarded(callback, error),
    );
  };

const promises = {
  ...awaiting,
  open: async (...given) => new (part("handle").FileHandle)(...given),
  watch: (...given) => part("watch").changes(...given),
  async writeFile(given, data, options) {
    const isPieces = typeof data === "object" && !ArrayBuffer.isView(data) && !(data instanceof ArrayBuffer);
    blocking.writeFile(given, isPieces ? await require("node/consumers").bytes(data) : data, options);
  },
  async *glob(...given) {
    yield* blocking.glob(...given);
  },
};
const constants = () => ({ ...require("libraries/constants").fs });

const fs = {
  ...each(([name]) => [name, withCallback(name)]),
  ...each(([name, run]) => [`${name}Sync`, run]),
  promises: withStubs("node:fs/promises", withLazy(promises, { constants }), NEEDS_NODE),
  existsSync: stats.exists,
  exists: (given, callback) => process.nextTick(callback, stats.exists(given)),
  createReadStream: (...given) => new fs.ReadStream(...given),
  createWriteStream: (...given) => new fs.WriteStream(...given),
  Stats: stats.Stats,
  Dirent: stats.Dirent,
};
for (const realpath of [fs.realpath, fs.realpathSync]) realpath.native = realpath;

module.exports = withLazy(fs, {
  constants,
  ...membersOf("node/fs/folders", "Dir"),
  ...membersOf("node/fs/streams", "ReadStream WriteStream"),
  ...membersOf("node/fs/watch", "watch watchFile unwatchFile"),
});

// Whole files, which is how the host reads and writes them. The first use of a place asks the user.
const { raw } = require("host");
const { toBytes, fromBytes } = require("node/bytes");
const { systemError } = require("node/faults");
const { absolute, granted, attempt } = require("node/fs/paths");
const { look, markMode } = require("node/fs/stats");

const COPYFILE_EXCL = 1;
/** Counts the writes, so that an open file knows when to read anew. */
let changes = 0;

const descriptors = () => require("node/fs/descriptors");
const isOpen = (given) => typeof (given?.fd ?? given) === "number";

function read(given) {
  if (absolute(given) === "/dev/null") return new Uint8Array();
  try {
    return attempt("open", given, () => raw(["read", granted("read", given)]));
  } catch (error) {
    throw error.code !== "ENOENT" && look(given)?.kind === "directory" ? systemError("EISDIR", "read") : error;
  }
}

/** `how` is `write` or `append`. */
function store(how, given, bytes) {
  if (absolute(given) === "/dev/null") return;
  changes++;
  attempt("open", given, () => raw([how, granted("write", given)], bytes));
}

function readFile(given, options) {
  return fromBytes(isOpen(given) ? descriptors().opened(given).rest() : read(given), options);
}

function writeFile(given, data, options, flag = options?.flag ?? "w") {
  const bytes = toBytes(data, options);
  if (isOpen(given)) return void descriptors().opened(given).write(bytes);
  if ((flag === "w" || flag === "a") && !/^\/dev\/(?!null$)/.test(given)) {
    store(flag === "a" ? "append" : "write", given, bytes);
    return void (options?.mode && markMode(granted("write", given), options.mode));
  }
  const { open, close } = descriptors().calls;
  const fd = open(given, flag, options?.mode);
  try {
    descriptors().opened(fd).write(bytes);
  } finally {
    close(fd);
  }
}

function truncate(given, length = 0) {
  const [old, bytes] = [read(given), new Uint8Array(length)];
  bytes.set(old.subarray(0, length));
  store("write", given, bytes);
}

const calls = {
  readFile,
  writeFile: (given, data, options) => writeFile(given, data, options),
  appendFile: (given, data, options) => writeFile(given, data, options, options?.flag ?? "a"),
  copyFile: (from, to, mode) => writeFile(to, read(from), { flag: mode & COPYFILE_EXCL ? "wx" : "w" }),
  truncate,
};

module.exports = { calls, read, store, changes: () => changes };

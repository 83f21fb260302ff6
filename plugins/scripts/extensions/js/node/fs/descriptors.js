// File descriptors. The host has none, so each is a path and a position, and each write goes to the file at once.
const { toBytes, fromBytes } = require("node/bytes");
const { systemError } = require("node/faults");
const { absolute, granted } = require("node/fs/paths");
const { calls: stats, look, markMode, Stats } = require("node/fs/stats");
const files = require("node/fs/files");
const { openFiles } = require("node/fs/folders");

const [WRONLY, RDWR, CREAT, EXCL, TRUNC, APPEND, NOFOLLOW] = [1, 2, 64, 128, 512, 1024, 131072];
const DEVICES = { "/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2 };

function bitsOf(flags) {
  if (typeof flags === "number") return flags;
  const base = flags.includes("w") ? WRONLY | CREAT | TRUNC : flags.includes("a") ? WRONLY | CREAT | APPEND : 0;
  return (flags.includes("+") ? (base & ~WRONLY) | RDWR : base) | (flags.includes("x") ? EXCL : 0);
}

class OpenFile {
  position = 0;
  #kept;

  /** `path` is undefined once the file is removed. */
  constructor(path, bits) {
    Object.assign(this, { path, bits });
  }

  /** Many small reads cost one read of the whole, as long as the file stays as it is. */
  #content() {
    if (this.bits & WRONLY) throw systemError("EBADF", "read");
    const stamp = this.path && JSON.stringify([look(this.path), files.changes()]);
    if (stamp && stamp !== this.#kept?.stamp) this.#kept = { stamp, bytes: files.read(this.path) };
    return this.#kept?.bytes ?? new Uint8Array();
  }

  read(length, position) {
    const start = position ?? this.position;
    const bytes = this.#content().subarray(start, start + length);
    if (position === undefined) this.position += bytes.length;
    return bytes;
  }

  rest() {
    return this.read(Number.POSITIVE_INFINITY).slice();
  }

  write(bytes, position) {
    if (!(this.bits & (WRONLY | RDWR))) throw systemError("EBADF", "write");
    if (!this.path) return;
    const size = this.bits & APPEND ? undefined : (look(this.path)?.size ?? 0);
    const start = position ?? this.position;
    if (size === undefined || start === size) files.store("append", this.path, bytes);
    else {
      const whole = new Uint8Array(Math.max(size, start + bytes.length));
      whole.set(files.read(this.path));
      whole.set(bytes, start);
      files.store("write", this.path, whole);
    }
    if (position === undefined) this.position += bytes.length;
  }
}

const output = { write: (bytes) => require("node/stdio").print(fromBytes(bytes, "utf8")) };
const table = new Map([new OpenFile("/dev/null", 0), output, output].entries());
let nextFd = 3;

function opened(given) {
  const file = table.get(given?.fd ?? given);
  if (!file) throw systemError("EBADF", "use");
  return file;
}

function openFile(given, bits, mode) {
  const fail = (code) => systemError(code, "open", String(given));
  const path = absolute(given);
  const [, copied = DEVICES[path]] = /^\/dev\/fd\/(\d+)$/.exec(path) ?? [];
  if (copied !== undefined) return opened(Number(copied));
  if (path === "/dev/tty") throw fail("ENXIO");
  if (path === "/dev/null") return new OpenFile(path, bits);
  const writes = bits & (WRONLY | RDWR | CREAT);
  try {
    granted(writes ? "write" : "read", given);
  } catch (error) {
    throw error.code === "ENOENT" ? fail("ENOENT") : error;
  }
  const facts = look(given);
  if (bits & NOFOLLOW && stats.lstat(given, { throwIfNoEntry: false })?.isSymbolicLink()) throw fail("ELOOP");
  if (facts ? bits & EXCL : !(bits & CREAT)) throw fail(facts ? "EEXIST" : "ENOENT");
  if (writes && facts?.kind === "directory") throw fail("EISDIR");
  if (!facts || bits & TRUNC) files.store("write", given, new Uint8Array());
  if (!facts) markMode(granted("write", given), mode);
  return new OpenFile(path, bits);
}

function open(given, flags, mode) {
  const file = openFile(given, bitsOf(flags ?? "r"), mode ?? undefined);
  openFiles.add(file);
  table.set(nextFd, file);
  return nextFd++;
}

function close(fd) {
  const file = opened(fd);
  table.delete(fd);
  if (![...table.values()].includes(file)) openFiles.delete(file);
}

/** Node.js takes the part of a buffer and the place in the file as three arguments, or as one object. */
function span(buffer, first, ...rest) {
  const given = typeof first === "object" && first ? [first.offset, first.length, first.position] : [first, ...rest];
  const [offset, length, position] = given.map((value) => (value == null || value < 0 ? undefined : Number(value)));
  return [toBytes(buffer).subarray(offset).subarray(0, length), position];
}

function read(fd, buffer, ...given) {
  const [target, position] = span(buffer, ...given);
  const bytes = opened(fd).read(target.length, position);
  target.set(bytes);
  return bytes.length;
}

function write(fd, data, ...given) {
  const [bytes, position] =
    typeof data === "string" ? [toBytes(data, given[1]), given[0] ?? undefined] : span(data, ...given);
  opened(fd).write(bytes, position);
  return bytes.length;
}

const byPath =
  (run) =>
  (fd, ...given) =>
    opened(fd).path && run(opened(fd).path, ...given);
const sync = (fd) => void opened(fd);

const calls = {
  open,
  close,
  read,
  write,
  writev: (fd, pieces, position) => write(fd, Buffer.concat(pieces), { position }),
  fstat: (fd, options) => byPath(stats.stat)(fd, options) ?? new Stats("", { kind: "other" }, options),
  ftruncate: byPath(files.calls.truncate),
  fchmod: byPath(stats.chmod),
  futimes: byPath(stats.utimes),
  fsync: sync,
  fdatasync: sync,
};

module.exports = { calls, opened };

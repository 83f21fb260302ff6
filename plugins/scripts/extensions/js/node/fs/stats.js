// What is at a path. Looking asks the user nothing: what the extension may not read is not there.
const { now } = require("host");
const { NEEDS_NODE, unsupported } = require("errors");
const { shown } = require("places");
const { systemError } = require("node/faults");
const { parentOf, nameOf, inside, absolute, real, granted, isHeld, wayDown, attempt } = require("node/fs/paths");

const TYPES = { file: 0o100000, directory: 0o040000, link: 0o120000, other: 0o020000 };
const BLOCK_BYTES = 4096;
const W_OK = 2;
/** The host can neither tell nor set a mode or a time. What an extension sets holds for it alone, while it runs. */
const marks = new Map();

class Entry {
  isFile() {
    return this.kind === "file";
  }
  isDirectory() {
    return this.kind === "directory";
  }
  isSymbolicLink() {
    return this.kind === "link";
  }
  isCharacterDevice() {
    return this.kind === "other";
  }
  isBlockDevice() {
    return false;
  }
  isFIFO() {
    return false;
  }
  isSocket() {
    return false;
  }
}

/** Stands for the inode's number, by which code tells whether two looks saw the same file. */
function numberOf(path) {
  let hash = 0;
  for (let at = 0; at < path.length; at++) hash = (hash * 31 + path.charCodeAt(at)) % 2 ** 47;
  return hash + 1;
}

class Stats extends Entry {
  constructor(path, { kind, size = 0, mtimeMs: written = 0 }, options) {
    super();
    const mark = marks.get(path);
    const time = mark?.written === written ? mark.mtimeMs : written;
    const rights = mark?.mode ?? (kind === "directory" || /\/\.?s?bin\/[^/]*$/.test(path) ? 0o755 : 0o644);
    const owner = { uid: process.getuid(), gid: process.getgid() };
    const blocks = { blksize: BLOCK_BYTES, blocks: Math.ceil(size / 512) };
    const numbers = {
      dev: 1,
      ino: numberOf(path),
      mode: TYPES[kind] | rights,
      nlink: 1,
      rdev: 0,
      size,
      ...owner,
      ...blocks,
    };
    const convert = options?.bigint ? BigInt : Number;
    for (const [name, value] of Object.entries(numbers)) this[name] = convert(value);
    for (const name of ["atime", "mtime", "ctime", "birthtime"]) {
      Object.assign(this, { [name]: new Date(time), [`${name}Ms`]: convert(time) });
      if (options?.bigint) this[`${name}Ns`] = BigInt(time) * 1_000_000n;
    }
    Object.defineProperty(this, "kind", { value: kind });
  }
}

/** The host follows every link, so a link is an entry that is not where its folder is. */
function isLink(path) {
  const folder = parentOf(path);
  if (path === "/" || !isHeld(folder)) return false;
  const orNone = (...request) => {
    try {
      return now(...request);
    } catch {
      return undefined;
    }
  };
  const target = orNone("realPath", path);
  // A file system that ignores case can answer with another spelling.
  if (target) return target.toLowerCase() !== inside(orNone("realPath", folder) ?? folder, nameOf(path)).toLowerCase();
  return orNone("list", folder)?.some(({ name, kind }) => name === nameOf(path) && (kind === "other" || !isHeld(path)));
}

class Dirent extends Entry {
  #target;
  #kind;

  constructor(parentPath, name, target) {
    super();
    Object.assign(this, { name, parentPath, path: parentPath });
    this.#target = target;
  }

  get kind() {
    this.#kind ??= isLink(real(inside(this.parentPath, this.name))) ? "link" : this.#target;
    return this.#kind;
  }
}

/** The host's facts, or undefined if nothing is there. */
function look(given) {
  const path = real(given);
  if (path === "/dev/null") return { kind: "other" };
  if (!isHeld(path)) return wayDown(given) && { kind: "directory" };
  try {
    return attempt("stat", given, () => now("stat", path));
  } catch (error) {
    if (!["ENOENT", "ENOTDIR", "EACCES"].includes(error.code)) throw error;
    return wayDown(given) && { kind: "directory" };
  }
}

function statOf(syscall, given, facts, options) {
  if (facts) return new Stats(real(given), facts, options);
  if (options?.throwIfNoEntry !== false) throw systemError("ENOENT", syscall, String(given));
}

const stat = (given, options) => statOf("stat", given, look(given), options);
const lstat = (given, options) =>
  statOf("lstat", given, isLink(real(given)) ? { ...look(given), kind: "link" } : look(given), options);

function exists(given) {
  try {
    return Boolean(look(given));
  } catch {
    return false;
  }
}

function realpath(given) {
  const path = real(given);
  statOf("realpath", given, look(given));
  return isHeld(path) ? shown(attempt("realpath", given, () => now("realPath", path))) : absolute(given);
}

function readlink(given) {
  if (!lstat(given).isSymbolicLink()) throw systemError("EINVAL", "readlink", String(given));
  return realpath(given);
}

function access(given, mode) {
  statOf("access", given, look(given));
  if (mode & W_OK) granted("write", given);
}

const mark = (path, facts) => void marks.set(path, { ...marks.get(path), ...facts });
const modeOf = (mode) => (typeof mode === "string" ? Number.parseInt(mode, 8) : mode) & 0o7777;
const markMode = (path, mode) => mode !== undefined && mark(path, { mode: modeOf(mode) });

function chmod(given, mode) {
  const before = stat(given);
  if (before.isFile() && modeOf(mode) & ~before.mode & 0o100) throw unsupported("making a file executable", NEEDS_NODE);
  markMode(granted("write", given), mode);
}

function utimes(given, _, time) {
  stat(given);
  const mtimeMs = Math.round(time instanceof Date ? Number(time) : time * 1000);
  mark(granted("write", given), { mtimeMs, written: look(given).mtimeMs });
}

/** Without `to`, the marks are dropped. */
function moveMarks(from, to) {
  if (to && marks.has(from)) marks.set(to, marks.get(from));
  marks.delete(from);
}

const calls = { stat, lstat, realpath, readlink, access, chmod, utimes, lutimes: utimes };

module.exports = { calls, Stats, Dirent, look, exists, markMode, moveMarks };

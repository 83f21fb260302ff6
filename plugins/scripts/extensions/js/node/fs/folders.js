// Listing, making, removing, copying and renaming.
const { now } = require("host");
const { NEEDS_NODE, unsupported } = require("errors");
const { systemError } = require("node/faults");
const { parentOf, inside, absolute, real, granted, isHeld, wayDown, attempt } = require("node/fs/paths");
const { calls: stats, Dirent, look, exists, markMode, moveMarks } = require("node/fs/stats");
const { copyFile } = require("node/fs/files").calls;

/** Open files, which follow a rename and outlive a removal. */
const openFiles = new Set();

const entryAt = (given) => stats.lstat(given, { throwIfNoEntry: false });
const textOf = (given) => (typeof given === "string" ? given : absolute(given));

function list(given) {
  const facts = look(given);
  if (facts?.kind !== "directory") throw systemError(facts ? "ENOTDIR" : "ENOENT", "scandir", String(given));
  if (facts.size === undefined || !isHeld(real(given)))
    return wayDown(given).map((name) => ({ name, kind: "directory" }));
  return attempt("scandir", given, () => now("list", real(given)));
}

function readdir(given, options, prefix = "") {
  const folder = textOf(given);
  return list(folder).flatMap(({ name, kind }) => {
    const entry = new Dirent(folder, name, kind);
    const goesDown = options?.recursive && kind === "directory" && entry.isDirectory();
    const below = goesDown ? readdir(inside(folder, name), options, `${prefix}${name}/`) : [];
    return [options?.withFileTypes ? entry : prefix + name, ...below];
  });
}

function mkdir(given, options) {
  const isThere = () => {
    const facts = look(given);
    if (facts && !(options?.recursive && facts.kind === "directory"))
      throw systemError("EEXIST", "mkdir", String(given));
    return facts;
  };
  if (isThere()) return undefined;
  const path = granted("write", given);
  // The right that was just granted can bring it into view.
  if (isThere()) return undefined;
  let first = absolute(given);
  while (options?.recursive && isHeld(real(parentOf(first))) && !exists(parentOf(first))) first = parentOf(first);
  attempt("mkdir", given, () => now("makeDir", path));
  markMode(path, typeof options === "object" ? options?.mode : options);
  return options?.recursive ? first : undefined;
}

function mkdtemp(start) {
  const path = start + (36 ** 6 + now("random")).toString(36).slice(-6);
  mkdir(path, 0o700);
  return path;
}

function remove(syscall, given, movedTo) {
  const path = granted("write", given);
  attempt(syscall, given, () => now("remove", path));
  moveMarks(path, movedTo && real(movedTo));
  for (const file of openFiles) if (file.path === absolute(given)) file.path = movedTo && absolute(movedTo);
}

function unlink(given) {
  if (entryAt(given)?.isDirectory()) throw systemError("EISDIR", "unlink", String(given));
  remove("unlink", given);
}

function rmdir(given, options) {
  if (options?.recursive) return rm(given, options);
  if (entryAt(given)?.isDirectory() === false) throw systemError("ENOTDIR", "rmdir", String(given));
  remove("rmdir", given);
}

function rm(given, options) {
  const entry = entryAt(given);
  if (!entry && options?.force) return;
  if (entry?.isDirectory()) {
    if (!options?.recursive) throw Object.assign(systemError("EISDIR", "rm", String(given)), { code: "ERR_FS_EISDIR" });
    granted("write", given);
    for (const { name } of list(given)) rm(inside(textOf(given), name), options);
  }
  remove("rm", given);
}

function refuseInside(syscall, from, to) {
  if (inside(absolute(to), "").startsWith(inside(absolute(from), ""))) throw systemError("EINVAL", syscall, String(to));
}

/** Yields each pair of paths, and copies it if it is answered with true. So a filter can be blocking or not. */
function* copying(from, to, options) {
  if (!(yield [from, to])) return;
  granted("read", from);
  if (!stats.stat(from).isDirectory()) {
    if (options.force !== false || !exists(to)) copyFile(from, to);
    else if (options.errorOnExist) throw systemError("EEXIST", "cp", to);
    return;
  }
  if (!options.recursive) throw Object.assign(systemError("EISDIR", "cp", from), { code: "ERR_FS_EISDIR" });
  refuseInside("cp", stats.realpath(from), to);
  mkdir(to, { recursive: true });
  for (const { name } of list(from)) yield* copying(inside(from, name), inside(to, name), options);
}

function cp(from, to, options = {}) {
  const steps = copying(textOf(from), textOf(to), options);
  for (let step = steps.next(); !step.done; ) step = steps.next(!options.filter || options.filter(...step.value));
}

async function cpAwaiting(from, to, options = {}) {
  const steps = copying(textOf(from), textOf(to), options);
  for (let step = steps.next(); !step.done; )
    step = steps.next(!options.filter || (await options.filter(...step.value)));
}

function removeMoved(from, to) {
  if (entryAt(from).isDirectory()) for (const { name } of list(from)) removeMoved(inside(from, name), inside(to, name));
  remove("rename", from, to);
}

/** The host cannot rename. All is copied before anything is removed, so that a failure loses nothing. */
function rename(given, wanted) {
  const [from, to] = [textOf(given), textOf(wanted)];
  for (const path of [from, to]) granted("write", path);
  const [source, target] = [entryAt(from), entryAt(to)];
  if (!source) throw systemError("ENOENT", "rename", from);
  if (target && stats.realpath(from) === stats.realpath(to)) return;
  const below = source.isDirectory() ? readdir(from, { recursive: true, withFileTypes: true }) : [];
  if ([source, ...below].some((entry) => entry.isSymbolicLink())) throw unsupported("renaming a link", NEEDS_NODE);
  if (target && target.isDirectory() !== source.isDirectory()) {
    throw systemError(source.isDirectory() ? "ENOTDIR" : "EISDIR", "rename", from);
  }
  if (target?.isDirectory() && list(to).length > 0) throw systemError("ENOTEMPTY", "rename", from);
  if (target?.isSymbolicLink()) remove("rename", to);
  cp(from, to, { recursive: true });
  removeMoved(from, to);
}

class Dir {
  #entries;

  constructor(path, options) {
    this.path = path;
    this.#entries = readdir(path, { recursive: options?.recursive, withFileTypes: true }).values();
  }

  readSync() {
    return this.#entries.next().value ?? null;
  }

  async read() {
    return this.readSync();
  }

  closeSync() {}
  async close() {}

  async *[Symbol.asyncIterator]() {
    yield* this.#entries;
  }
}

const calls = {
  readdir: (given, options) => readdir(given, options),
  opendir: (given, options) => new Dir(given, options),
  mkdir,
  mkdtemp,
  unlink,
  rmdir,
  rm,
  cp,
  rename,
};

module.exports = { calls, Dir, cpAwaiting, openFiles };

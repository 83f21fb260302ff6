// The functions of `node:fs`, in their blocking form. The first use of a place asks the user.
const { about, now, raw, need } = require("host");
const { unsupported } = require("errors");
const { toBytes, fromBytes } = require("node/bytes");

const constants = { F_OK: 0, X_OK: 1, W_OK: 2, R_OK: 4 };

function granted(right, given) {
  if (typeof given === "number") throw unsupported("a file descriptor");
  const text = String(given).startsWith("file:") ? require("node/url").fileURLToPath(given) : String(given);
  // The host would take a first `~` for the home folder.
  const path = text.startsWith("/") ? text.replace(/(.)\/+$/, "$1") : `${about.cwd}/${text}`.replace(/\/+\.?$/, "");
  need(`${right}:${path}`);
  return path;
}

const failure = (code, message) => Object.assign(new Error(message), { code });

const described = (facts) => ({
  ...facts,
  isFile: () => facts.kind === "file",
  isDirectory: () => facts.kind === "directory",
  // The host follows every link.
  isSymbolicLink: () => false,
});

function stat(path, options) {
  try {
    const facts = now("stat", granted("read", path));
    const mode = facts.kind === "directory" ? 0o40755 : 0o100644;
    return described({ ...facts, mode, mtime: new Date(facts.mtimeMs), ctimeMs: facts.mtimeMs });
  } catch (error) {
    if (error.code !== "ENOENT" || options?.throwIfNoEntry !== false) throw error;
  }
}

function exists(path) {
  try {
    return Boolean(stat(path));
  } catch {
    return false;
  }
}

function readdir(path, options) {
  const root = granted("read", path);
  const list = (inside) =>
    now("list", `${root}/${inside}`).flatMap((entry) => {
      const parentPath = `${path}/${inside}`.replace(/\/$/, "");
      const own = options?.withFileTypes ? described({ ...entry, parentPath }) : inside + entry.name;
      return [own, ...(options?.recursive && entry.kind === "directory" ? list(`${inside}${entry.name}/`) : [])];
    });
  return list("");
}

function writeFile(path, data, options) {
  const flag = options?.flag ?? "w";
  if (flag.includes("x") && exists(path)) throw failure("EEXIST", `${path} is there already.`);
  raw([flag.startsWith("a") ? "append" : "write", granted("write", path)], toBytes(data, options));
}

function mkdir(path, options) {
  if (!exists(path)) now("makeDir", granted("write", path));
  else if (!options?.recursive) throw failure("EEXIST", `${path} is there already.`);
}

const unlink = (path) => void now("remove", granted("write", path));

/** It tries the entry itself first, so that a link to a folder goes and what it leads to stays. */
function rm(path, options) {
  try {
    unlink(path);
  } catch (error) {
    if (error.code === "ENOENT" && options?.force) return;
    if (!options?.recursive || !error.message.includes("not empty")) throw error;
    for (const name of readdir(path)) rm(`${path}/${name}`, options);
    unlink(path);
  }
}

const read = (path) => raw(["read", granted("read", path)]);
const copyFile = (from, to) => writeFile(to, read(from));

const blocking = {
  stat,
  lstat: stat,
  readdir,
  writeFile,
  mkdir,
  unlink,
  rm,
  rmdir: rm,
  copyFile,
  readFile: (path, options) => fromBytes(read(path), options),
  appendFile: (path, data, options) => writeFile(path, toBytes(data, options), { flag: "a" }),
  realpath: Object.assign((path) => now("realPath", granted("read", path)), {
    native: (path) => blocking.realpath(path),
  }),
  access(path, mode) {
    stat(path);
    if (mode & constants.W_OK) granted("write", path);
  },
  rename(from, to) {
    if (stat(from).isDirectory()) throw unsupported("renaming a folder");
    if (exists(to) && blocking.realpath(from) === blocking.realpath(to)) return;
    granted("write", from);
    copyFile(from, to);
    unlink(from);
  },
  mkdtemp(start) {
    const path = start + now("random").toString(36);
    mkdir(path);
    return path;
  },
};

module.exports = { blocking, exists, constants };

// From the paths that an extension names to those that the host is asked about.
const { about, holds, need } = require("host");
const { located } = require("places");
const { systemError } = require("node/faults");

/** These are known to exist, and so are the folders above them. */
const LANDMARKS = [about.cwd, about.root, about.home, about.tempDir].filter(Boolean);
/** The host has no code for these, but passes the system's words on. */
const CODES = [
  [/not empty/i, "ENOTEMPTY"],
  [/not a (directory|folder)/i, "ENOTDIR"],
  [/is a (directory|folder)/i, "EISDIR"],
  [/file exists/i, "EEXIST"],
];

const parentOf = (path) => path.slice(0, path.lastIndexOf("/")) || "/";
const nameOf = (path) => path.slice(path.lastIndexOf("/") + 1);
const inside = (folder, name) => `${String(folder).replace(/\/$/, "")}/${name}`;

function absolute(given) {
  if (typeof given !== "string" && !given?.href && !ArrayBuffer.isView(given)) {
    throw Object.assign(new TypeError(`The path must be a string, not ${given}`), { code: "ERR_INVALID_ARG_TYPE" });
  }
  const text = given.href ? require("node/url").fileURLToPath(given) : String(given);
  if (text === "") throw systemError("ENOENT", "open", text);
  const parts = [];
  for (const part of (text.startsWith("/") ? text : `${about.cwd}/${text}`).split("/")) {
    if (part === "..") parts.pop();
    else if (part !== "" && part !== ".") parts.push(part);
  }
  return `/${parts.join("/")}`;
}

const real = (given) => located(absolute(given));

/** Asks the user, unless the right is held. */
function granted(right, given) {
  const path = real(given);
  need(`${right}:${path}`);
  return path;
}

const isHeld = (path) => holds(`read:${path}`);

/** The entries of a folder that lead to a place known to exist. Undefined if it is no such folder. */
function wayDown(given) {
  const start = inside(absolute(given), "");
  const below = LANDMARKS.filter((path) => inside(path, "").startsWith(start));
  if (below.length > 0)
    return [...new Set(below.map((path) => path.slice(start.length).split("/")[0]))].filter(Boolean);
}

/** Runs `work`, and words its error as Node.js would. A refusal keeps the host's words, which say what to grant. */
function attempt(syscall, given, work) {
  try {
    return work();
  } catch (error) {
    if (error.syscall || !["ENOENT", "EIO", "EINVAL"].includes(error.code)) throw error;
    const code = error.code === "ENOENT" ? "ENOENT" : CODES.find(([words]) => words.test(error.message))?.[1];
    throw code ? systemError(code, syscall, String(given)) : error;
  }
}

module.exports = { parentOf, nameOf, inside, absolute, real, granted, isHeld, wayDown, attempt };

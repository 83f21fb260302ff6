// Makes Node.js look to an extension as it does under pi.
const { about, holds } = require("host");
const { describe, warn } = require("errors");

// `node -e` has left these.
for (const name of ["require", "module", "exports", "__filename", "__dirname", "__require"]) delete globalThis[name];
process.execArgv = [];

// Node.js 20 lacks these.
Promise.withResolvers ??= () => {
  const parts = {};
  parts.promise = new Promise((resolve, reject) => Object.assign(parts, { resolve, reject }));
  return parts;
};
Array.fromAsync ??= async (values) => {
  const all = [];
  for await (const value of values) all.push(value);
  return all;
};

for (const event of ["uncaughtException", "unhandledRejection"]) process.on(event, (error) => warn(describe(error)));

// The host asks the user for a new origin, and adds a key where a request has a handle.
globalThis.fetch = (...given) => require("web/fetch").fetch(...given);

// The host tells the user of a config file that the extension looks for, and that only their real home has.
const fs = require("node:fs");
const looked = new Set();
for (const [owner, name] of [
  [fs, "existsSync"],
  [fs, "readFileSync"],
  [fs, "statSync"],
  [fs.promises, "readFile"],
]) {
  const [run, { HOME: home }] = [owner[name], process.env];
  owner[name] = (path, ...rest) => {
    const isNew =
      typeof path === "string" && path.startsWith(`${home}/.`) && !path.startsWith(about.root) && !looked.has(path);
    if (isNew && looked.add(path).size < 100) holds(`read:${about.privateFolder}${path.slice(home.length)}`);
    return run(path, ...rest);
  };
}

process.argv = [process.execPath, require("engine-node/program").install(process.env.TMPDIR)];
// The agent's commands and tools find only those temporary files that are in the session's folder.
if (holds(`write:${about.tempDir}`)) process.env.TMPDIR = about.tempDir;

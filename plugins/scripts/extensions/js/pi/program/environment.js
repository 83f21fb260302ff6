// Gives the extensions that the program `pi` loads with `-e` its environment and its folder, as a process would have.
const { AsyncLocalStorage } = require("node:async_hooks");

const current = new AsyncLocalStorage();
const outer = { env: process.env, cwd: process.cwd };

Object.defineProperty(process, "env", { get: () => current.getStore()?.env ?? outer.env, configurable: true });
process.cwd = () => current.getStore()?.cwd ?? outer.cwd.call(process);

/** What the program writes goes to listeners of the one that started it, which keep their own environment. */
function within({ cwd, env }, io, work) {
  const starter = current.getStore();
  const outside = (write) => (text) => current.run(starter, write, text);
  const own = { ...io, stdout: outside(io.stdout), stderr: outside(io.stderr) };
  return current.run({ cwd, env: env && { ...env } }, work, own);
}

module.exports = { within };

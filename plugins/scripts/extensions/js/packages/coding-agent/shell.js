// Helpers that start programs. Each needs the right to start its program.
const { about } = require("host");

const COPIERS = about.os === "macos" ? [["pbcopy"]] : [["wl-copy"], ["xclip", "-selection", "clipboard"]];

const getShellConfig = (shell = "bash") => ({ shell, args: ["-c"] });

function ending(child) {
  return new Promise((resolve, reject) => child.on("error", reject).on("close", resolve));
}

const createLocalBashOperations = ({ shellPath } = {}) => ({
  async exec(command, cwd, { onData, signal, timeout, env }) {
    const { shell, args } = getShellConfig(shellPath);
    const options = { cwd, env, signal, timeout: timeout && timeout * 1000, stdio: ["ignore", "pipe", "pipe"] };
    const child = require("node:child_process").spawn(shell, [...args, command], options);
    for (const output of [child.stdout, child.stderr]) output.on("data", onData);
    const exitCode = await ending(child).catch((error) => (signal?.aborted ? null : Promise.reject(error)));
    // Callers of pi's operations tell these two ends apart by their messages.
    if (child.killed || signal?.aborted) throw new Error(signal?.aborted ? "aborted" : `timeout:${timeout}`);
    return { exitCode };
  },
});

async function copyToClipboard(text) {
  for (const [program, ...args] of COPIERS) {
    const child = require("node:child_process").spawn(program, args, { stdio: ["pipe", "ignore", "ignore"] });
    child.stdin.on("error", () => {}).end(text);
    if ((await ending(child).catch(() => 1)) === 0) return;
  }
  throw new Error(`The text was not copied. That needs ${COPIERS.map(([program]) => program).join(" or ")}.`);
}

module.exports = { getShellConfig, createLocalBashOperations, copyToClipboard };

// `pi.exec`.
const { execFile } = require("node:child_process");

/** It gives a result whatever the command does. Only a refusal is thrown, so that a guard cannot take it for a no. */
const exec = (command, args, { cwd, signal, timeout } = {}) =>
  new Promise((resolve, reject) => {
    const child = execFile(
      command,
      args ?? [],
      { cwd, signal, timeout, maxBuffer: 64 << 20 },
      (error, stdout, stderr) => {
        if (error?.code === "EACCES") return reject(error);
        resolve({ stdout, stderr, code: child.exitCode ?? 1, killed: child.killed });
      },
    );
    child.stdin.end();
  });

module.exports = { exec };

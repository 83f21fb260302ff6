// Puts a program `pi` on the PATH of the extension's processes. It passes its work to the extension's own child agent.
const fs = require("node:fs");
const { createServer } = require("node:net");
const { describe } = require("errors");

/** The program itself. It sends one line with its arguments and then its input, and gets its output as lines of JSON. */
function relay(socketPath) {
  const socket = require("node:net").connect({ path: socketPath, allowHalfOpen: true });
  socket.write(`${JSON.stringify({ args: process.argv.slice(2), cwd: process.cwd(), env: process.env })}\n`);
  process.stdin.pipe(socket);
  process.exitCode = 1;
  require("node:readline")
    .createInterface({ input: socket })
    .on("line", (line) => {
      const [stream, value] = JSON.parse(line);
      if (stream === "exit") process.stdout.write("", () => process.exit(value));
      else if (value) process[stream].write(value);
    });
}

async function serve(socket) {
  const send = (...line) => socket.writable && socket.write(`${JSON.stringify(line)}\n`);
  const controller = new AbortController();
  // Only a write shows that a program which has closed its input is gone.
  const probe = setInterval(send, 500, "stdout", "");
  socket.on("error", () => {}).on("close", () => controller.abort());
  const chunks = socket.iterator({ destroyOnReturn: false });
  try {
    let head = Buffer.alloc(0);
    while (!head.includes(10)) head = Buffer.concat([head, (await chunks.next()).value]);
    const end = head.indexOf(10);
    async function* stdin() {
      yield head.subarray(end + 1);
      yield* chunks;
    }
    const [stdout, stderr] = ["stdout", "stderr"].map((stream) => (text) => send(stream, text));
    const call = { ...JSON.parse(head.subarray(0, end)), stdin: stdin(), stdout, stderr, signal: controller.signal };
    send("exit", await require("pi/program").run(call));
  } catch (error) {
    send("stderr", `${describe(error)}\n`);
  }
  clearInterval(probe);
  socket.end();
}

/** Returns the program's path. `temp` has to be out of the reach of the agent's commands. */
function install(temp) {
  const folder = fs.mkdtempSync(`${temp}/pi-`);
  const [program, socket] = [`${folder}/pi`, `${folder}/socket`];
  fs.writeFileSync(program, `#!${process.execPath}\n(${relay})(${JSON.stringify(socket)});\n`, { mode: 0o700 });
  createServer({ allowHalfOpen: true }, serve).listen(socket);
  process.env.PATH = `${folder}:${process.env.PATH}`;
  return program;
}

module.exports = { install };

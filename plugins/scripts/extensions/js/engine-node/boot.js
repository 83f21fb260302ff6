// The first code that Node.js runs, with its own `require`. It connects to the plugin, which has all other modules.
const [FROM_HOST, TO_HOST] = [3, 4];
const [MESSAGE_WITH_BYTES, TEXT, FAULT] = [1, 2, 4];
const NO_NODE = 127;

if (Number.parseInt(process.versions.node, 10) < 20) process.exit(NO_NODE);

const { writeSync } = require("node:fs");
const { runInThisContext, constants } = require("node:vm");
const { Worker, MessageChannel, receiveMessageOnPort } = require("node:worker_threads");

/** Runs on a thread of its own, so that the main thread can block until a reply is there. */
function readFrames() {
  const { parentPort, workerData } = require("node:worker_threads");
  const { fd, replies, signal, firstReply } = workerData;
  let [pieces, size, needed] = [[], 0, 9];
  const socket = new (require("node:net").Socket)({ fd, writable: false });
  socket.on("close", () => process.kill(process.pid, "SIGKILL"));
  socket.on("data", (piece) => {
    pieces.push(piece);
    size += piece.length;
    while (size >= needed) {
      const all = pieces.length > 1 ? Buffer.concat(pieces) : pieces[0];
      const textEnd = 9 + all.readUInt32LE(1);
      [pieces, needed] = [[all], textEnd + all.readUInt32LE(5)];
      if (size < needed) break;
      const frame = [all[0], all.toString("utf8", 9, textEnd), new Uint8Array(all.subarray(textEnd, needed))];
      (all[0] < firstReply ? parentPort : replies).postMessage(frame);
      Atomics.add(signal, 0, 1);
      Atomics.notify(signal, 0);
      [pieces, size, needed] = [[all.subarray(needed)], size - needed, 9];
    }
  });
}

const { port1: replies, port2 } = new MessageChannel();
const signal = new Int32Array(new SharedArrayBuffer(4));
const workerData = { fd: FROM_HOST, replies: port2, signal, firstReply: TEXT };
const reader = new Worker(`(${readFrames})()`, { eval: true, execArgv: [], workerData, transferList: [port2] });

function host(json, bytes = new Uint8Array()) {
  const [head, text] = [Buffer.alloc(9), Buffer.from(json)];
  head.writeUInt32LE(text.length, 1);
  head.writeUInt32LE(bytes.length, 5);
  const frame = Buffer.concat([head, text, bytes]);
  for (let sent = 0; sent < frame.length; ) sent += writeSync(TO_HOST, frame, sent);
  for (;;) {
    const seen = Atomics.load(signal, 0);
    const [kind, reply, data] = receiveMessageOnPort(replies)?.message ?? [];
    if (kind === FAULT) throw new Error(reply);
    if (kind) return kind === TEXT ? reply : data;
    Atomics.wait(signal, 0, seen);
  }
}

function evaluate(name) {
  const filename = name.startsWith("/") ? name : `pinion:${name}`;
  const options = { filename, importModuleDynamically: constants?.USE_MAIN_CONTEXT_DEFAULT_LOADER };
  const run = (mayAwait) => runInThisContext(host(JSON.stringify(["code", name, mayAwait])), options);
  try {
    return run(false);
  } catch (error) {
    if (error instanceof SyntaxError) return run(true);
    throw error;
  }
}

let idling;
function wake() {
  if (idling) return;
  idling = setImmediate(() => {
    idling = undefined;
    globalThis.__receive('{"kind": "idle"}');
  });
}

reader.on("message", ([kind, json, bytes]) => {
  globalThis.__receive(json, kind === MESSAGE_WITH_BYTES ? bytes : undefined);
  wake();
});
Object.assign(globalThis, { __host: host, __evaluate: evaluate, __wake: wake, __require: require });
evaluate("start")();

// `node:readline`, for the lines of a stream.
const EventEmitter = require("libraries/events");
const { iterate } = require("node/stream");

function createInterface({ input }) {
  const lines = new EventEmitter();
  let rest = "";
  input.setEncoding("utf8").on("data", (text) => {
    const all = text.split("\n");
    all[0] = rest + all[0];
    rest = all.pop();
    for (const line of all) lines.emit("line", line.replace(/\r$/, ""));
  });
  input.on("error", (error) => lines.emit("error", error));
  input.on("end", () => {
    if (rest) lines.emit("line", rest);
    lines.emit("close");
  });
  const close = () => input.pause() && lines.emit("close");
  return Object.assign(lines, { close, [Symbol.asyncIterator]: () => iterate(lines, "line") });
}

module.exports = { createInterface };

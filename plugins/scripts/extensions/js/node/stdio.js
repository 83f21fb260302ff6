// The standard streams of `process`. The terminal is pinion's: only a notification gets through, and all else is logged.
const EventEmitter = require("node:events");
const { now, show } = require("host");
const { unsupported } = require("errors");
const { toBytes, fromBytes } = require("node/bytes");

function print(text) {
  const [, words] =
    (text.startsWith("\x1b") && /^\](?:777;notify;|9;(?!\d)|99;[^;]*;)(\P{Cc}*)/u.exec(text.slice(1))) || [];
  if (words !== undefined || text === "\x07") {
    show("alert", { text: words?.replace(";", ": ") ?? "It needs your attention." });
  } else if (text.startsWith("\x1b") && !/^\[[\d;]*m/.test(text.slice(1))) {
    throw unsupported("process.stdout.write", "It cannot control the terminal.");
  } else now("log", text, false);
}

/** Streams can be piped to it. It is no `Writable`, since many read `isTTY` and that library takes time to load. */
class Output extends EventEmitter {
  isTTY = false;
  writable = true;

  constructor(fd) {
    super();
    this.fd = fd;
  }

  get columns() {
    return now("size")?.columns;
  }

  get rows() {
    return now("size")?.rows;
  }

  write(data, encoding, callback = encoding) {
    print(typeof data === "string" ? data : fromBytes(toBytes(data), "utf8"));
    if (typeof callback === "function") process.nextTick(callback);
    return true;
  }

  end(data) {
    if (data !== undefined && typeof data !== "function") this.write(data);
    return this;
  }

  cork() {}
  uncork() {}
}

/** No input reaches an extension this way. */
const emptyInput = () => Object.assign(require("node:stream").Readable.from([]), { fd: 0, isTTY: false });

module.exports = { stdout: new Output(1), stderr: new Output(2), emptyInput, print };

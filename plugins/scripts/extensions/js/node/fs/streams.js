// Files as streams.
const { Readable, Writable } = require("node:stream");
const { fromBytes } = require("node/bytes");
const { calls, opened } = require("node/fs/descriptors");

const PIECE_BYTES = 65536;

const optionsOf = (given) => (typeof given === "string" ? { encoding: given } : (given ?? {}));

function settle(done, work) {
  try {
    work();
  } catch (error) {
    return done(error);
  }
  done();
}

/** How either kind of stream opens and closes its file. */
const lifetime = (path, { fd, flags, mode, autoClose = true, signal }, usualFlags) => ({
  signal,
  autoDestroy: autoClose,
  construct(done) {
    settle(done, () => {
      this.fd = fd?.fd ?? fd ?? calls.open(path, flags ?? usualFlags, mode);
      this.emit("open", this.fd);
      this.emit("ready");
    });
  },
  destroy(error, done) {
    const close = () => this.fd !== undefined && (fd?.close ? fd.close() : calls.close(this.fd));
    settle((own) => done(error ?? own), close);
  },
});

function close(callback) {
  if (callback) this.once("close", callback);
  if (this.writable) this.end();
  else if (!this.writableEnded) this.destroy();
}

class ReadStream extends Readable {
  bytesRead = 0;
  close = close;
  #start;
  #end;

  constructor(path, given) {
    const { encoding, highWaterMark = PIECE_BYTES, start, end = Number.POSITIVE_INFINITY } = optionsOf(given);
    super({ ...lifetime(path, optionsOf(given), "r"), encoding, highWaterMark });
    this.path = path;
    this.#start = start;
    this.#end = end;
  }

  _read(size) {
    const position = (this.#start ?? 0) + this.bytesRead;
    const length = Math.max(Math.min(size, this.#end + 1 - position), 0);
    const bytes = opened(this.fd).read(length, this.#start === undefined ? undefined : position);
    this.bytesRead += bytes.length;
    this.push(bytes.length > 0 ? fromBytes(bytes.slice()) : null);
  }
}

class WriteStream extends Writable {
  bytesWritten = 0;
  close = close;
  #start;

  constructor(path, given) {
    super({ ...lifetime(path, optionsOf(given), "w"), defaultEncoding: optionsOf(given).encoding });
    this.path = path;
    this.#start = optionsOf(given).start;
  }

  _write(bytes, _, done) {
    settle(done, () => {
      opened(this.fd).write(bytes, this.#start === undefined ? undefined : this.#start + this.bytesWritten);
      this.bytesWritten += bytes.length;
    });
  }
}

module.exports = { ReadStream, WriteStream };

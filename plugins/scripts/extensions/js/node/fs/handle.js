// `FileHandle`: a descriptor whose functions give promises.
const { calls } = require("node/fs/descriptors");
const { readFile, writeFile } = require("node/fs/files").calls;

const READ_BYTES = 16384;
const PLAIN = {
  stat: calls.fstat,
  truncate: calls.ftruncate,
  chmod: calls.fchmod,
  utimes: calls.futimes,
  sync: calls.fsync,
  datasync: calls.fsync,
  readFile,
  writeFile,
  appendFile: writeFile,
};

class FileHandle {
  constructor(...given) {
    this.fd = calls.open(...given);
    for (const [name, run] of Object.entries(PLAIN)) this[name] = async (...rest) => run(this.fd, ...rest);
  }

  async read(first, ...rest) {
    if (!ArrayBuffer.isView(first)) return this.read(first?.buffer ?? Buffer.alloc(READ_BYTES), first);
    return { bytesRead: calls.read(this.fd, first, ...rest), buffer: first };
  }

  async write(buffer, ...rest) {
    return { bytesWritten: calls.write(this.fd, buffer, ...rest), buffer };
  }

  async writev(buffers, position) {
    return { bytesWritten: calls.writev(this.fd, buffers, position), buffers };
  }

  createReadStream(options) {
    return require("node/fs").createReadStream(undefined, { ...options, fd: this });
  }

  createWriteStream(options) {
    return require("node/fs").createWriteStream(undefined, { ...options, fd: this });
  }

  readLines(options) {
    return require("node/readline").createInterface({ input: this.createReadStream(options) });
  }

  async close() {
    if (this.fd !== -1) calls.close(this.fd);
    this.fd = -1;
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }
}

module.exports = { FileHandle };

// `node:stream`. The published library lacks the bridges to the web's streams.
const Stream = require("libraries/stream");

const { Readable, Writable, Duplex } = Stream;

Readable.fromWeb = (source, options) => {
  const reader = source.getReader();
  return new Readable({
    ...options,
    read() {
      reader.read().then(
        ({ done, value }) => this.push(done ? null : value),
        (error) => this.destroy(error),
      );
    },
    destroy: (error, done) =>
      void reader.cancel(error).then(
        () => done(error),
        () => done(error),
      ),
  });
};

Readable.toWeb = (source) => ReadableStream.from(source);

Writable.fromWeb = (target, options) => {
  const writer = target.getWriter();
  const settle = (promise, done) => void promise.then(() => done(), done);
  return new Writable({
    ...options,
    write: (data, _, done) => settle(writer.write(data), done),
    final: (done) => settle(writer.close(), done),
    destroy: (error, done) => settle(error ? writer.abort(error) : Promise.resolve(), () => done(error)),
  });
};

Writable.toWeb = (target) => {
  const settled = (start) => new Promise((resolve, reject) => start((error) => (error ? reject(error) : resolve())));
  return new WritableStream({
    start: (controller) => void target.on("error", (error) => controller.error(error)),
    write: (data) => settled((done) => target.write(data, done)),
    close: () => settled((done) => target.end(done)),
    abort: (reason) => void target.destroy(reason),
  });
};

Duplex.fromWeb = ({ readable, writable }, options) =>
  Duplex.from({ readable: Readable.fromWeb(readable, options), writable: Writable.fromWeb(writable, options) });

Duplex.toWeb = (both) => ({ readable: Readable.toWeb(both), writable: Writable.toWeb(both) });

module.exports = Stream;

// Errors with the codes and the wording that code written for Node.js looks for.
const MEANINGS = {
  EBADF: "bad file descriptor",
  EEXIST: "file already exists",
  EINVAL: "invalid argument",
  EISDIR: "illegal operation on a directory",
  ELOOP: "too many symbolic links encountered",
  ENOENT: "no such file or directory",
  ENOTDIR: "not a directory",
  ENOTEMPTY: "directory not empty",
  ENXIO: "no such device or address",
  ESRCH: "no such process",
};

function systemError(code, syscall, path) {
  const message = `${code}: ${MEANINGS[code]}, ${syscall}${path === undefined ? "" : ` '${path}'`}`;
  return Object.assign(new Error(message), { code, syscall, path });
}

const abortError = (signal) =>
  Object.assign(new Error("The operation was aborted", { cause: signal.reason }), {
    name: "AbortError",
    code: "ABORT_ERR",
  });

/** Where the web's APIs reject with a signal's reason, Node's reject with an `AbortError`. */
const orAbortError = (promise, signal) =>
  signal ? promise.catch((error) => Promise.reject(signal.aborted ? abortError(signal) : error)) : promise;

module.exports = { systemError, abortError, orAbortError };

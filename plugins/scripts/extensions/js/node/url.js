// `node:url`. The library for `URL` is loaded only if it is used.
module.exports = {
  get URL() {
    return URL;
  },
  get URLSearchParams() {
    return URLSearchParams;
  },
  fileURLToPath(url) {
    const [, path] = /^file:\/\/(?:localhost)?(\/[^?#]*)/.exec(String(url)) ?? [];
    if (!path) throw new TypeError(`${url} is no URL of a file`);
    return decodeURIComponent(path);
  },
  pathToFileURL: (path) =>
    new URL(`file://${require("node/path").resolve(path).split("/").map(encodeURIComponent).join("/")}`),
};

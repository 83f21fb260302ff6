// `node:url`. The library for `URL` is loaded only if it is used.
const { withLazy, membersOf } = require("node/lazy");

function fileURLToPath(url) {
  const [, path] = /^file:(?:\/\/(?:localhost)?)?(\/[^?#]*)/.exec(String(url)) ?? [];
  if (!path) throw Object.assign(new TypeError(`${url} is not a file URL`), { code: "ERR_INVALID_URL_SCHEME" });
  return decodeURIComponent(path);
}

function pathToFileURL(path) {
  const whole = require("node/path").resolve(path) + (/.\/$/.test(path) ? "/" : "");
  return new URL(`file://${encodeURI(whole).replace(/[?#]/g, encodeURIComponent)}`);
}

module.exports = withLazy(
  { fileURLToPath, pathToFileURL },
  {
    URL: () => URL,
    URLSearchParams: () => URLSearchParams,
    ...membersOf("libraries/legacy-url", "domainToASCII domainToUnicode format parse resolve Url urlToHttpOptions"),
  },
);

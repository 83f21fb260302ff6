// One request and its response, through the host. The first request to an origin asks the user.
const { begin, end, need, unlessAborted } = require("host");

/** The host sets these. */
const HOSTS_OWN = ["host", "content-length", "connection", "transfer-encoding", "upgrade", "expect", "keep-alive"];

/** Holds a response open only while its extension can still read it. */
const unread = new FinalizationRegistry(end);

/** `headers` is a list of pairs with names in lower case. `read` gives the next bytes, or undefined at the end. */
async function exchange({ method, url, headers, body, signal }) {
  signal?.throwIfAborted();
  const provider = require("pi/keys").providerOf(url, headers);
  if (!provider) need(`http:${url}`);
  const sent = headers.filter(([name]) => !HOSTS_OWN.includes(name));
  const sending = begin("fetch", { method, provider, ...require("pi/keys").inHeaders(url, sent) }, body);
  const head = await unlessAborted(sending, signal);
  const { id } = sending;
  const close = () => end(id);
  const read = async () => {
    const bytes = await unlessAborted(begin("next", { of: id }), signal).catch((error) => {
      close();
      throw error;
    });
    return bytes?.length ? bytes : void close();
  };
  unread.register(read, id);
  const reason = require("libraries/constants").http.STATUS_CODES[head.status] ?? "";
  return { status: head.status, reason, headers: head.headers, read, close };
}

module.exports = { exchange };

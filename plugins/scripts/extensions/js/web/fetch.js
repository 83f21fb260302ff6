// `fetch`. It follows redirects itself, so that the user can be asked about each new origin.
const { exchange } = require("web/exchange");

const MAX_REDIRECTS = 20;
const REDIRECTS = [301, 302, 303, 307, 308];
const WITHOUT_BODY = [204, 205, 304];
const CREDENTIALS = ["authorization", "proxy-authorization", "cookie"];
const DECODERS = { gzip: "gzip", "x-gzip": "gzip", deflate: "deflate" };

/** Code looks for these words, and for the cause beneath them. */
const failed = (cause) => new TypeError("fetch failed", { cause });

function redirected(sent, status, location) {
  const url = new URL(location, sent.url);
  const becomesGet = status === 303 ? sent.method !== "HEAD" : status <= 302 && sent.method === "POST";
  const isElsewhere = url.origin !== new URL(sent.url).origin;
  const isDropped = (name) =>
    (becomesGet && name.startsWith("content-")) || (isElsewhere && CREDENTIALS.includes(name));
  const headers = sent.headers.filter(([name]) => !isDropped(name));
  return { ...sent, url: url.href, headers, ...(becomesGet && { method: "GET", body: undefined }) };
}

function bodyOf({ read, close }, encoding) {
  const pull = async (controller) => {
    const bytes = await read();
    if (bytes) controller.enqueue(bytes);
    else controller.close();
  };
  const stream = new ReadableStream({ pull, cancel: close }, { highWaterMark: 0 });
  return Object.hasOwn(DECODERS, encoding) ? stream.pipeThrough(new DecompressionStream(DECODERS[encoding])) : stream;
}

function respond(answer, { method, url }, isRedirected) {
  const headers = new Headers(answer.headers);
  const isEmpty = method === "HEAD" || WITHOUT_BODY.includes(answer.status);
  if (isEmpty) answer.close();
  const body = isEmpty ? null : bodyOf(answer, headers.get("content-encoding"));
  const response = new Response(body, { status: answer.status, statusText: answer.reason, headers });
  return Object.defineProperties(response, { url: { value: url }, redirected: { value: isRedirected } });
}

function fromDataUrl(url) {
  const [, type, isBase64, data] = /^data:([^,]*?)(;base64)?,(.*)$/s.exec(url) ?? [];
  const body = Buffer.from(decodeURIComponent(data), isBase64 ? "base64" : "utf8");
  return new Response(body, { headers: { "content-type": type || "text/plain" } });
}

async function fetch(target, options) {
  const request = new Request(target, { duplex: "half", ...options, dispatcher: undefined });
  if (request.url.startsWith("data:")) return fromDataUrl(request.url);
  const { method, url, redirect } = request;
  const signal = options?.signal ?? target.signal;
  // Not every encoding can be undone here, and a server that is offered none sends the body as it is.
  const headers = [...request.headers].filter(([name]) => name !== "accept-encoding");
  for (const usual of [
    ["accept", "*/*"],
    ["user-agent", "node"],
  ])
    if (!request.headers.has(usual[0])) headers.push(usual);
  let sent = { method, url, headers, body: new Uint8Array(await request.arrayBuffer()), signal };
  for (let count = 0; count <= MAX_REDIRECTS; count++) {
    const answer = await exchange(sent).catch((error) => {
      // A refusal says what to grant, so it is not hidden beneath other words.
      throw signal?.aborted || error.code === "EACCES" ? error : failed(error);
    });
    const [, location] = answer.headers.find(([name]) => name === "location") ?? [];
    if (!REDIRECTS.includes(answer.status) || !location || redirect === "manual")
      return respond(answer, sent, count > 0);
    answer.close();
    if (redirect === "error") throw failed(new Error("unexpected redirect"));
    sent = redirected(sent, answer.status, location);
  }
  throw failed(new Error("redirect count exceeded"));
}

module.exports = { fetch };

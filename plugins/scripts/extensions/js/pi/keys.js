// What an extension gets in place of a provider's key. The host adds the real one, and only for that provider's origin.
const { need } = require("host");

const PREFIX = "pinion-key-for-";
const HANDLE = new RegExp(`${PREFIX}([\\w.-]+)`);

const handleFor = (provider) => PREFIX + provider;

const isHandle = (key) => HANDLE.test(key ?? "");

/** The provider whose handle is in a request's address or headers. It throws unless the user grants that key. */
function providerOf(url, headers) {
  const [, provider] = HANDLE.exec([url, ...[...headers].map(([, value]) => value)].join(" ")) ?? [];
  if (provider) need(`key:${provider}`);
  return provider;
}

/** Google also takes a key in the address. The host puts one only in a header. */
function inHeaders(url, headers) {
  if (!isHandle(url)) return { url, headers };
  const parsed = new URL(url);
  const key = parsed.searchParams.get("key");
  parsed.searchParams.delete("key");
  return isHandle(key) ? { url: parsed.href, headers: [...headers, ["x-goog-api-key", key]] } : { url, headers };
}

module.exports = { inHeaders, handleFor, isHandle, providerOf };

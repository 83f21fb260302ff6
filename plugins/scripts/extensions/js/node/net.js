// The part of `node:net` that needs no socket.
const isIPv4 = (text) => /^((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)\.){4}$/.test(`${text}.`);

function isIPv6(given) {
  const text = String(given)
    .replace(/%[\w.:-]+$/, "")
    .replace(/(?<=:)[^:]*\.[^:]*$/, (tail) => (isIPv4(tail) ? "0:0" : tail));
  const halves = text.split("::");
  const groups = halves.flatMap((half) => (half === "" ? [] : half.split(":")));
  const isWhole = halves.length === 1 ? groups.length === 8 : halves.length === 2 && groups.length < 8;
  return isWhole && groups.every((group) => /^[\da-f]{1,4}$/i.test(group));
}

module.exports = { isIPv4, isIPv6, isIP: (text) => (isIPv4(text) ? 4 : isIPv6(text) ? 6 : 0) };

// Small helpers of pi-coding-agent that need nothing else.
const queues = new Map();

function withFileMutationQueue(path, work) {
  const turn = (queues.get(path) ?? Promise.resolve()).then(work, work);
  const forget = () => queues.get(path) === turn && queues.delete(path);
  queues.set(path, turn);
  turn.then(forget, forget);
  return turn;
}

function parseFrontmatter(content) {
  const text = content.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
  const [, head, body] = /^---\n(.*?)\n?^---(.*)/ms.exec(text.startsWith("---") ? text : "") ?? [];
  return head === undefined
    ? { frontmatter: {}, body: text }
    : { frontmatter: require("libraries/yaml").parse(head) ?? {}, body: body.trim() };
}

function formatReadLineRange(offset, limit) {
  if (offset === undefined && limit === undefined) return "";
  return `:${offset ?? 1}${limit === undefined ? "" : `-${(offset ?? 1) + limit - 1}`}`;
}

module.exports = {
  withFileMutationQueue,
  parseFrontmatter,
  stripFrontmatter: (content) => parseFrontmatter(content).body,
  formatReadLineRange,
  createSyntheticSourceInfo: (path, fields) => ({ path, scope: "temporary", origin: "top-level", ...fields }),
};

// Cuts a tool's output to a size.
const DEFAULT_MAX_BYTES = 50 * 1024;
const DEFAULT_MAX_LINES = 2000;

const encode = (text) => new TextEncoder().encode(text);
const decode = (bytes) => new TextDecoder().decode(bytes);
const linesOf = (text) => (text === "" ? [] : text.replace(/\n$/, "").split("\n"));

function truncate(text, { maxLines = DEFAULT_MAX_LINES, maxBytes = DEFAULT_MAX_BYTES } = {}, keepsEnd) {
  const [bytes, lines] = [encode(text), linesOf(text)];
  const fitting = decode(keepsEnd ? bytes.subarray(-maxBytes) : bytes.subarray(0, maxBytes));
  const isTooLarge = bytes.length > maxBytes;
  const whole = isTooLarge
    ? linesOf(keepsEnd ? fitting.replace(/^[^\n]*\n?/, "") : fitting.slice(0, fitting.lastIndexOf("\n") + 1))
    : lines;
  const kept = keepsEnd ? whole.slice(-maxLines) : whole.slice(0, maxLines);
  const [truncated, hasNoLine] = [isTooLarge || lines.length > maxLines, isTooLarge && kept.length === 0];
  const cut = hasNoLine && keepsEnd ? fitting : kept.join("\n");
  const content = truncated ? cut : text;
  const by = whole.length > maxLines ? "lines" : "bytes";
  return {
    content,
    truncated,
    truncatedBy: truncated ? by : null,
    totalLines: lines.length,
    totalBytes: bytes.length,
    outputLines: linesOf(content).length,
    outputBytes: encode(content).length,
    lastLinePartial: hasNoLine && keepsEnd,
    firstLineExceedsLimit: hasNoLine && !keepsEnd,
    maxLines,
    maxBytes,
  };
}

module.exports = {
  DEFAULT_MAX_BYTES,
  DEFAULT_MAX_LINES,
  truncateHead: (text, options) => truncate(text, options, false),
  truncateTail: (text, options) => truncate(text, options, true),
  truncateLine: (line, most = 500) => ({
    text: line.length > most ? `${line.slice(0, most)}…` : line,
    wasTruncated: line.length > most,
  }),
  formatSize(bytes) {
    if (bytes < 1024) return `${bytes}B`;
    return bytes < 1024 ** 2 ? `${(bytes / 1024).toFixed(1)}KB` : `${(bytes / 1024 ** 2).toFixed(1)}MB`;
  },
};

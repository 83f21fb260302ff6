// What extensions commonly import from pi-tui.
function fuzzyFilter(items, query, textOf) {
  const spread = (text, word) => {
    let [at, first] = [-1, -1];
    for (const letter of word) {
      at = text.indexOf(letter, at + 1);
      if (at < 0) return Number.POSITIVE_INFINITY;
      first = first < 0 ? at : first;
    }
    return at - first;
  };
  const words = query.toLowerCase().split(/\s+/);
  const scored = items.map((item) => [
    item,
    words.reduce((sum, word) => sum + spread(textOf(item).toLowerCase(), word), 0),
  ]);
  return scored
    .filter(([, score]) => Number.isFinite(score))
    .sort((one, other) => one[1] - other[1])
    .map(([item]) => item);
}

// A plugin's frame has no real cursor, so there is no place to mark.
const own = { fuzzyFilter, CURSOR_MARKER: "", renderFakeCursor: (text) => `\x1b[7m${text}\x1b[27m` };

module.exports = require("packages/lazy").withParts(own, {
  "tui/text": "visibleWidth truncateToWidth wrapTextWithAnsi sliceByColumn stripAnsi",
  "tui/keys": "Key matchesKey parseKey isKeyRelease isKeyRepeat decodePrintableKey getKeybindings",
  "tui/layout": "Container Text TruncatedText Box Spacer Markdown Loader CancellableLoader",
  "tui/lists": "SelectList SettingsList",
  "tui/editors": "Input Editor",
});

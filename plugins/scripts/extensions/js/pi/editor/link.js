// The link to pinion's editor, which tells of its text and offers its keys.
const { now, begin, end, holds } = require("host");
const { guarded } = require("errors");

const link = {
  /** The text on either side of the cursor, as far as the extension may see it. */
  draft: { before: "", after: "" },
  columns: 80,
  /** Answers a key. */
  onKey: () => ({ kind: "pass" }),
  /** Runs after the text or the size has changed. */
  onChange() {},
};
let opening;
let seesText = false;

async function serve(own) {
  for (let isOpen = await own; isOpen; ) {
    const event = await begin("next", { of: own.id });
    if (!event) return;
    if (event.key) {
      const answer = guarded(link.onKey, event.key, event.text) ?? { kind: "pass" };
      now("editor", own.id, answer);
      continue;
    }
    Object.assign(link, event);
    guarded(link.onChange);
    if (event.draft) guarded(require("pi/editor/suggestions").suggest, event.draft);
  }
}

/** A link that was opened before the right was granted has missed the text, so it is opened again. */
function connect() {
  if (opening && seesText === holds("input")) return;
  if (opening) end(opening.id);
  [opening, seesText] = [begin("editor", {}), holds("input")];
  guarded(serve, opening);
}

const send = (change) => void guarded(() => opening.then(() => now("editor", opening.id, change)));

module.exports = { link, connect, send };

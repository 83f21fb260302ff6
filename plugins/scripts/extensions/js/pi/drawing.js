// Turns components into the lines that pinion shows.
const { now } = require("host");
const { guarded } = require("errors");
const { theme } = require("pi/theme");

/** What the transcript's marks and its scrollbar take. */
const MARGIN = 6;
/** A view is saved with the session. */
const MAX_LINES = 500;
const states = new Map();

const look = () => require("packages/coding-agent/look");
const hints = { keyText: (action) => look().keyText(action), keyHint: (...given) => look().keyHint(...given) };
/** pi-tui marks the cursor with these, for its own screen to draw. */
const CURSOR = { "\x1b_pi:c\x07": "", "\x1b_pi:fc\x07": "\x1b[7m", "\x1b_pi:/fc\x07": "\x1b[27m" };

const withCursor = (line) => Object.entries(CURSOR).reduce((text, pair) => text.replaceAll(...pair), line);

const size = () => now("size") ?? { columns: 80, rows: 24 };

/** Undefined if `make` gives no component, or throws. */
const drawn = (make) =>
  guarded(() =>
    make()
      ?.render(Math.max(size().columns - MARGIN, 10))
      .slice(0, MAX_LINES)
      .map(withCursor),
  );

function viewOfCall(tool, toolCallId, args, result, isPartial) {
  const state = states.get(toolCallId) ?? {};
  if (isPartial) states.set(toolCallId, state);
  else states.delete(toolCallId);
  const facts = { args, toolCallId, state, isPartial, isError: result.isError, cwd: process.cwd(), outputPad: 0 };
  const context = (expanded) => ({
    ...hints,
    ...facts,
    expanded,
    executionStarted: true,
    argsComplete: true,
    invalidate() {},
  });
  const body = (expanded) =>
    drawn(() => tool.renderResult?.(result, { expanded, isPartial }, theme, context(expanded)));
  const head = drawn(() => tool.renderCall?.(args, theme, context(false)));
  return { type: "lines", head, folded: body(false), unfolded: body(true) };
}

module.exports = { theme, hints, size, withCursor, drawn, viewOfCall };

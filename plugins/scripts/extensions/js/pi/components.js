// Components that stay on the screen: widgets, a header and a footer.
const { about, now, show } = require("host");
const { guarded } = require("errors");
const { theme, drawn } = require("pi/drawing");
const { tui, drawers } = require("pi/screen");

/** After these, what a widget shows has likely changed. */
const REDRAWING = ["turn_end", "agent_settled", "model_select", "session_compact"];
const widgets = new Map();

function drawWidgets() {
  for (const { draw } of widgets.values()) draw();
}

function setWidget(key, content, isBelow, ...more) {
  guarded(() => widgets.get(key)?.component.dispose?.());
  widgets.delete(key);
  if (typeof content !== "function") return void show("widget", { key, lines: content, isBelow });
  if (about.mode !== "tui") return;
  const component = content(tui, theme, ...more);
  const draw = () => show("widget", { key, isBelow, lines: drawn(() => component) });
  widgets.set(key, { component, draw });
  draw();
  for (const event of drawers.has(drawWidgets) ? [] : REDRAWING) require("pi/events").on(event, drawWidgets);
  drawers.add(drawWidgets);
}

function getGitBranch() {
  const { existsSync, readFileSync } = require("node:fs");
  const head = `${about.cwd}/.git/HEAD`;
  return existsSync(head) ? (/^ref: refs\/heads\/(.*)/.exec(readFileSync(head, "utf8"))?.[1] ?? "detached") : null;
}

/** pinion's own footer stays, since it shows the sandbox. Other plugins' statuses are in that one. */
function setFooter(factory) {
  const getAvailableProviderCount = () => new Set(now("models").map((model) => model.provider)).size;
  const facts = {
    getGitBranch,
    getAvailableProviderCount,
    getExtensionStatuses: () => new Map(),
    onBranchChange: () => () => {},
  };
  setWidget("footer", factory, true, facts);
}

function setHeader(factory) {
  const lines = about.mode === "tui" && factory && drawn(() => factory(tui, theme));
  if (lines) show("lines", { folded: lines, unfolded: lines });
}

module.exports = { setWidget, setFooter, setHeader };

// Components that stay on the screen: widgets, a footer, and those that take the keys.
const { about, now, begin, end, show } = require("host");
const { guarded, withStubs } = require("errors");
const { theme, size, drawn } = require("pi/drawing");

const FRAME_MS = 30;
/** After these, what a widget shows has likely changed. */
const REDRAWING = ["turn_end", "agent_settled", "model_select", "session_compact"];
const widgets = new Map();
let redrawsWidgets = false;

/** What a component is given to ask for a frame, which comes once for many such wishes. */
function screen(draw, measure = size) {
  let timer;
  const requestRender = () => {
    if (timer) return;
    timer = setTimeout(() => {
      timer = undefined;
      draw();
    }, FRAME_MS);
  };
  const terminal = {
    get columns() {
      return measure().columns;
    },
    get rows() {
      return measure().rows;
    },
  };
  const setFocus = (component) => Object.assign(component ?? {}, { focused: true });
  return withStubs("tui", { requestRender, terminal, setFocus, mode: "fullscreen" });
}

function setWidget(key, content, isBelow, ...more) {
  guarded(() => widgets.get(key)?.component.dispose?.());
  widgets.delete(key);
  if (typeof content !== "function") return void show("widget", { key, lines: content, isBelow });
  if (about.mode !== "tui") return;
  const draw = () => widgets.get(key)?.draw === draw && show("widget", { key, isBelow, lines: drawn(() => component) });
  const component = content(screen(draw), theme, ...more);
  widgets.set(key, { component, draw });
  draw();
  for (const event of redrawsWidgets ? [] : REDRAWING) {
    require("pi/events").on(event, () => {
      for (const widget of widgets.values()) widget.draw();
    });
  }
  redrawsWidgets = true;
}

function getGitBranch() {
  const { existsSync, readFileSync } = require("node/fs");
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
  const lines =
    about.mode === "tui" &&
    factory &&
    drawn(() =>
      factory(
        screen(() => {}),
        theme,
      ),
    );
  if (lines) show("lines", { folded: lines, unfolded: lines });
}

/** `ctx.ui.custom`. It gives undefined if there is no terminal, or the user closes the frame. */
async function open(factory, { onHandle, overlayOptions } = {}) {
  const opening = begin("surface", { title: about.name });
  if (!(await opening)) return;
  const { encode, keybindings } = require("packages/tui/keys");
  const { promise: closed, resolve, reject } = Promise.withResolvers();
  let [component, room, isOpen] = [undefined, size(), true];
  const draw = () => {
    const { width } = (typeof overlayOptions === "function" ? overlayOptions() : overlayOptions) ?? {};
    const columns = typeof width === "number" ? Math.min(width, room.columns) : room.columns;
    if (isOpen && component) now("draw", opening.id, component.render(columns).slice(0, room.rows));
  };
  const serve = async () => {
    component = await factory(
      screen(draw, () => room),
      theme,
      keybindings,
      resolve,
    );
    if ("focused" in component) component.focused = true;
    onHandle?.(withStubs("an overlay's handle", { hide: () => resolve(), isHidden: () => false, focus() {} }));
    while (isOpen) {
      const event = await begin("next", { of: opening.id });
      if (!event || !isOpen) break;
      if (event.columns) room = event;
      else component.handleInput?.(event.key ? encode(event.key, event.text) : `\x1b[200~${event.paste}\x1b[201~`);
      draw();
    }
  };
  serve().then(() => resolve(), reject);
  try {
    return await closed;
  } finally {
    isOpen = false;
    end(opening.id);
    guarded(() => component?.dispose?.());
  }
}

module.exports = { setWidget, setFooter, setHeader, open };

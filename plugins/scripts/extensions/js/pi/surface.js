// `ctx.ui.custom`: components that take the keys. They share one of pinion's surfaces, which is open while one has the focus.
const { about, now, begin, end, show } = require("host");
const { describe, guarded, warn } = require("errors");
const { TuiBase, stripTerminalSequences } = require("packages/tui");
const { theme, withCursor } = require("pi/drawing");
const { encode, keybindings } = require("pi/key-codes");
const { tui, terminal, drawers, requestRender } = require("pi/screen");

/** Each of these ends one call of `open`. */
const closers = new Set();
let surface;
let isWidget = false;

class Screen extends TuiBase {
  mode = "fullscreen";
  requestViewRender = requestRender;
  doRender = draw;
}

const screen = new Screen(terminal);

/** Overlays do not lie over the conversation, so the empty rows around them are left out. */
function lines() {
  const { columns, rows } = terminal;
  const all = screen.compositeOverlays([...screen.render(columns)], columns, rows);
  const isDrawn = (line) => stripTerminalSequences(line).trim() !== "";
  const first = Math.max(all.findIndex(isDrawn), 0);
  return all.slice(first, Math.min(all.findLastIndex(isDrawn) + 1, first + rows)).map(withCursor);
}

function closeSurface() {
  if (surface) end(surface.id);
  [surface, terminal.room] = [];
}

async function serve(opening) {
  const isOpen = await opening;
  while (isOpen && surface === opening) {
    const event = await begin("next", { of: opening.id });
    if (!event) break;
    if (event.columns) terminal.room = event;
    else
      guarded(() =>
        screen.handleTerminalInput(event.key ? encode(event.key, event.text) : `\x1b[200~${event.paste}\x1b[201~`),
      );
    guarded(draw);
  }
  if (surface !== opening) return;
  // The user has closed the frame.
  for (const close of closers) close();
  while (screen.hasOverlayEntries) screen.hideOverlay();
  closeSurface();
}

/** An overlay without the focus leaves the keys to the editor, so it is shown as a widget. */
function draw() {
  const takesKeys = screen.children.length > 0 || screen.isOverlayFocused();
  const wasWidget = isWidget;
  isWidget = !takesKeys && screen.hasOverlay();
  if (!takesKeys) closeSurface();
  if (isWidget || wasWidget) show("widget", { key: "overlay", lines: isWidget ? lines() : undefined });
  if (takesKeys && !surface) {
    surface = begin("surface", { title: about.name });
    serve(surface).catch((error) => warn(describe(error)));
  }
  if (terminal.room) now("draw", surface.id, lines());
}

/** Shows the component, and returns what takes it away. */
function mount(component, { overlay, overlayOptions, onHandle }) {
  if (overlay) {
    const options = typeof overlayOptions === "function" ? overlayOptions() : overlayOptions;
    const handle = screen.showOverlay(component, options ?? { width: component.width });
    onHandle?.(handle);
    return handle.hide;
  }
  const covered = screen.children[0];
  const place = (shown) => {
    screen.clear();
    if (shown) screen.addChild(shown);
    screen.setFocus(shown ?? null);
  };
  place(component);
  return () => place(covered);
}

/** Gives undefined if the user closes the frame. */
async function open(factory, options = {}) {
  const { promise: closed, resolve: close } = Promise.withResolvers();
  const component = await factory(tui, theme, keybindings, close);
  const unmount = mount(component, options);
  closers.add(close);
  requestRender();
  try {
    return await require("pi/events").prompting("custom", undefined, closed);
  } finally {
    closers.delete(close);
    unmount();
    guarded(draw);
    guarded(() => component.dispose?.());
  }
}

drawers.add(draw);

module.exports = { screen, open };

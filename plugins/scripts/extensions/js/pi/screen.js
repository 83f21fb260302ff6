// The `tui` that components are given. There is one, since extensions use any that they hold to redraw everything.
const { guarded } = require("errors");
const { size } = require("pi/drawing");

const FRAME_MS = 16;
/** Each of these draws a part of the screen. */
const drawers = new Set();
let timer;

function drawAll() {
  timer = undefined;
  for (const draw of [...drawers]) guarded(draw);
}

function requestRender() {
  if (!timer) timer = setTimeout(drawAll, FRAME_MS);
}

/** The terminal itself is pinion's, so what a component writes to it is dropped. */
const terminal = {
  /** The size of the surface, while one is open. */
  room: undefined,
  get columns() {
    return (terminal.room ?? size()).columns;
  },
  get rows() {
    return (terminal.room ?? size()).rows;
  },
  kittyProtocolActive: false,
  ...Object.fromEntries(["write", "hideCursor", "showCursor", "setTitle", "setProgress"].map((it) => [it, () => {}])),
};

const own = {
  requestRender,
  renderNow: requestRender,
  terminal,
  mode: "fullscreen",
  addInputListener: (listener) => require("pi/editor").onTerminalInput(listener),
  ...require("errors").stubs("tui", "start stop", "pinion controls the terminal."),
};

/** Overlays and focus are pi-tui's own, which loads only for them. */
function memberOfScreen(key) {
  const { screen } = require("pi/surface");
  return typeof screen[key] === "function" ? screen[key].bind(screen) : screen[key];
}

const tui = new Proxy(own, { get: (_, key) => (key in own || key === "then" ? own[key] : memberOfScreen(key)) });

module.exports = { tui, terminal, drawers, requestRender };

// What an extension adds to the conversation.
const { about, now, need, show } = require("host");
const { guarded } = require("errors");
const { renderers, commands } = require("pi/registry");

/** For the user's next prompt. */
const waiting = [];

const textOf = (content) =>
  typeof content === "string" ? content : content.flatMap((piece) => piece.text ?? []).join("\n");

/** Whether details can take one more field. */
const isPlain = (details) => typeof (details ?? {}) === "object" && !Array.isArray(details);

/** Undefined if there is no renderer, or no terminal. */
function viewOf(renderer, subject) {
  if (!renderer || about.mode !== "tui") return;
  const { drawn, hints, theme } = require("pi/drawing");
  const lines = (expanded) => drawn(() => renderer(subject, { ...hints, expanded, outputPad: 0 }, theme));
  const view = { type: "lines", folded: lines(false), unfolded: lines(true) };
  return view.folded && view;
}

function customMessage({ customType = about.name, content = "", display = false, details }) {
  const message = { role: "custom", customType, content, display, details, timestamp: Date.now() };
  const canHoldView = display && isPlain(details);
  const view = canHoldView && viewOf(renderers.message.get(customType), message);
  return view ? { ...message, details: { ...details, view } } : message;
}

function sendMessage(message, { triggerTurn, deliverAs = "steer" } = {}) {
  if (deliverAs === "nextTurn") {
    waiting.push(customMessage(message));
    return require("pi/events").alsoHear("before_agent_start");
  }
  const goesOn = triggerTurn || (deliverAs === "followUp" && now("session").isRunning);
  if (goesOn) need("prompt");
  now("post", customMessage(message), goesOn ? deliverAs : undefined);
}

function sendUserMessage(content, { deliverAs, expandPromptTemplates } = {}) {
  const [, name, rest] = (expandPromptTemplates && /^\/(\S+)\s*(.*)$/s.exec(textOf(content))) || [];
  if (commands.has(name)) return void guarded(commands.get(name).handler, rest, require("pi/context").forCommand({}));
  if (name) return void require("pi/steps").take("enter", textOf(content));
  need("prompt");
  now("send", content, deliverAs);
}

function appendEntry(customType, data) {
  now("appendEntry", customType, data);
  const entry = { type: "custom", id: now("session").leaf, timestamp: new Date().toISOString(), customType, data };
  const view = viewOf(renderers.entry.get(customType), entry);
  if (view) show("lines", view);
}

module.exports = {
  sendMessage,
  sendUserMessage,
  appendEntry,
  customMessage,
  textOf,
  isPlain,
  takeWaiting: () => waiting.splice(0),
};

// What an extension does in the user's place: compacting, reloading, leaving, and going to another session.
const { about, now, begin, need } = require("host");
const { describe, unsupported, warn } = require("errors");

const HANDED_OVER = "entries for the next session";
/** Older entries were for a session that never started. */
const HAND_OVER_MS = 60_000;

/** What goes on in the next session. This instance ends with its own, so it runs just before that. */
let sequel;

function take(name, text) {
  need("prompt");
  return begin("step", { name, text });
}

/** The next session has its own instance. So its entries are written to a stand-in here, and copied there. */
async function runSequel({ setup, withSession }) {
  const sessionManager = require("packages/coding-agent").SessionManager.inMemory(about.cwd);
  const save = () => now("store", HANDED_OVER, { at: Date.now(), entries: sessionManager.getEntries() });
  const sendUserMessage = (content) => take("enter", require("pi/messages").textOf(content));
  const sendMessage = ({ customType, content, display, details }) =>
    void sessionManager.appendCustomMessageEntry(customType, content, display, details);
  const context = Object.defineProperty(require("pi/context").forCommand({}), "sessionManager", {
    value: sessionManager,
  });
  await setup?.(sessionManager);
  await withSession?.(Object.assign(context, { sendUserMessage, sendMessage }));
  if (sessionManager.getEntries().length > 0) save();
}

/** Runs in the next session's instance. An extension can only add messages of its own, so each becomes one. */
function takeOver() {
  const { at, entries = [] } = now("stored", HANDED_OVER) ?? {};
  if (at) now("store", HANDED_OVER, null);
  const { appendEntry, sendMessage } = require("pi/messages");
  for (const entry of Date.now() - at < HAND_OVER_MS ? entries : []) {
    if (entry.type === "custom") appendEntry(entry.customType, entry.data);
    else if (entry.type === "session_info") now("setName", entry.name);
    else if (entry.type === "custom_message") sendMessage(entry);
    else if (entry.type === "message") sendMessage({ content: entry.message.content, display: true });
  }
}

const unlessBlocked = (error) => (error.message.startsWith("Blocked") ? { cancelled: true } : Promise.reject(error));

async function navigateTree(entry, { summarize, customInstructions = "", label } = {}) {
  need("prompt");
  const moving = begin("navigate", { entry, summary: summarize ? customInstructions : undefined });
  const outcome = await moving.then(() => ({ cancelled: false }), unlessBlocked);
  if (label && !outcome.cancelled) now("setLabel", summarize ? now("session").leaf : entry, label);
  return outcome;
}

function leave(name, text, options = {}) {
  if (options.position === "at") throw unsupported("position for ctx.fork");
  require("pi/events").alsoHear("session_shutdown");
  require("pi/registry").publishChanges();
  const taking = take(name, text);
  return new Promise((resolve) => {
    sequel = async () => {
      if (options.setup || options.withSession) await runSequel(options);
      resolve({ cancelled: false });
    };
    taking.catch((error) => {
      sequel = undefined;
      resolve(unlessBlocked(error));
    });
  });
}

module.exports = {
  take,
  takeOver,
  navigateTree,
  waitForIdle: async () => void (await begin("step", { name: "idle" })),
  reload: async () => void (await begin("step", { name: "reload" })),
  newSession: (options) => leave("new", undefined, options),
  fork: (id, options) => leave("fork", id, options),
  switchSession: (path, options) => leave("open", path, options),
  shutdown() {
    // A print run ends by itself.
    if (about.mode !== "print") take("quit");
  },
  compact({ customInstructions, onComplete, onError = (error) => warn(describe(error)) } = {}) {
    take("compact", customInstructions).then(onComplete, onError);
  },
  async handOver() {
    const run = sequel;
    sequel = undefined;
    await run?.();
  },
};

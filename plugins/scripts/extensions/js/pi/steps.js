// What an extension does in the user's place: compacting, reloading, leaving, and going to another session.
const { about, begin, need } = require("host");
const { describe, stub, unsupported, warn } = require("errors");

/** What goes on in the next session. This instance ends with its own, so it runs just before that. */
let sequel;

function take(name, text) {
  need("prompt");
  return begin("step", { name, text });
}

function nextContext() {
  const context = require("pi/context").forCommand({});
  const gone = (name) => ({ value: stub(`${name} in withSession`) });
  const sendUserMessage = (content) => take("enter", require("pi/messages").textOf(content));
  const hidden = { sessionManager: gone("sessionManager"), sendMessage: gone("sendMessage") };
  return Object.assign(Object.defineProperties(context, hidden), { sendUserMessage });
}

function leave(api, name, text, { setup, withSession, position } = {}) {
  if (about.mode !== "tui") throw unsupported(`ctx.${api} outside the terminal interface`);
  if (setup || position === "at") throw unsupported(`${setup ? "setup" : "position"} for ctx.${api}`);
  const taking = take(name, text);
  require("pi/events").alsoHear("session_shutdown");
  require("pi/registry").publishChanges();
  return new Promise((resolve, reject) => {
    sequel = async () => {
      await withSession?.(nextContext());
      resolve({ cancelled: false });
    };
    taking.catch((error) => {
      sequel = undefined;
      if (error.message.startsWith("Blocked")) resolve({ cancelled: true });
      else reject(error);
    });
  });
}

module.exports = {
  take,
  waitForIdle: async () => void (await begin("step", { name: "idle" })),
  reload: async () => void (await begin("step", { name: "reload" })),
  newSession: (options) => leave("newSession", "new", undefined, options),
  fork: (id, options) => leave("fork", "fork", id, options),
  switchSession: (path, options) => leave("switchSession", "open", path, options),
  shutdown() {
    if (about.mode === "rpc") throw unsupported("ctx.shutdown outside the terminal interface");
    if (about.mode === "tui") take("quit");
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

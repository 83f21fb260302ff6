// `pi -p` and `pi --mode json`: answers the prompts, and ends.
const { readFileSync } = require("node:fs");
const { resolve } = require("node:path");
const { imageTypeOf } = require("packages/coding-agent/images");

/** An update has only what is new, or the output would grow with the square of a reply. */
function lineOf(event) {
  if (event.type !== "message_update") return `${JSON.stringify(event)}\n`;
  const assistantMessageEvent = { ...event.assistantMessageEvent, partial: undefined };
  return `${JSON.stringify({ type: event.type, usage: event.message.usage, assistantMessageEvent })}\n`;
}

/** The first prompt also has what is piped in, and the files that are named with `@`. */
async function firstPrompt({ messages, fileArgs }, cwd, stdin = []) {
  const [pieces, images] = [[], []];
  for await (const bytes of stdin) pieces.push(Buffer.from(bytes));
  const files = fileArgs.map((name) => {
    const [path, bytes] = [resolve(cwd, name), readFileSync(resolve(cwd, name))];
    const mimeType = imageTypeOf(bytes);
    if (mimeType) images.push({ type: "image", mimeType, data: bytes.toString("base64") });
    return `<file name="${path}">\n${mimeType ? "" : bytes.toString()}\n</file>`;
  });
  return [[Buffer.concat(pieces).toString().trim(), ...files, messages[0]].filter(Boolean).join("\n"), { images }];
}

async function serve(session, args, { stdin, stdout, stderr, signal }) {
  const [text, options] = await firstPrompt(args, session.cwd, stdin);
  if (!text) throw new Error("pi has no terminal when an extension starts it. Pass a prompt, or use --mode rpc.");
  if (args.mode === "json") {
    stdout(lineOf(session.sessionManager.getHeader()));
    session.subscribe((event) => stdout(lineOf(event)));
  }
  for (const prompt of [[text, options], ...args.messages.slice(1).map((later) => [later])]) {
    if (!signal?.aborted) await session.prompt(...prompt);
  }
  const [failure, answer] = [session.state.errorMessage, session.getLastAssistantText()];
  if (failure) stderr(`${failure}\n`);
  else if (answer && args.mode === "text") stdout(`${answer}\n`);
  return failure ? 1 : 0;
}

module.exports = { serve, lineOf };

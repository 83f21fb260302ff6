import { Dropped } from "../api/socket";
import type { CommandOf } from "../api/types";
import { BUILTINS } from "./commands";
import type { Session } from "./session";

export type Queue = NonNullable<CommandOf<"prompt">["streamingBehavior"]>;

/** Returns how to run the text if it is a command. Otherwise it is a prompt, as skills and templates are. */
async function commandIn(session: Session, text: string, queue: Queue): Promise<(() => unknown) | undefined> {
  const [, bangs, command] = /^(!!?)\s*(\S.*)$/s.exec(text) ?? [];
  if (command) return () => session.command({ type: "bash", command, excludeFromContext: bangs === "!!", quiet: true });

  // A second slash in the first word makes it a path.
  const [, name, argument = ""] = /^\/([^\s/]+)(?:\s+(.*))?$/s.exec(text) ?? [];
  if (!name) return undefined;
  const builtin = BUILTINS.find((it) => it.name === name);
  if (builtin) return () => builtin.run(session, argument.trim());

  const find = () => session.offers.peek()?.commands.find((it) => it.name === name);
  // Extensions say which commands they have once they have loaded.
  if (!find()) await session.command({ type: "refresh", awaitStart: true });
  const offered = find();
  if (!offered) throw new Error(`There is no command /${name} here. To send it as a prompt, start it with a space.`);
  if (offered.source !== "extension") return undefined;
  const ownWords = session.draft.ownWords.peek();
  return () => session.command({ type: "prompt", message: text, ownWords, streamingBehavior: queue });
}

/** Sends the draft. `queue` is where a prompt waits if the agent is busy. */
export async function submit(session: Session, queue: Queue) {
  const { draft } = session;
  const [text, images, ownWords] = [draft.text.peek(), draft.pictures.peek(), draft.ownWords.peek()];
  if (!text.trim() && images.length === 0) return;
  const run = await commandIn(session, text.trimEnd(), queue);
  if (draft.text.peek() !== text) return;
  if (!run) {
    draft.clear();
    return session.outbox.add({ message: text.trimEnd(), images, ownWords, streamingBehavior: queue });
  }
  // The session does not remember a command's key, so a command is never sent twice and cannot wait in the outbox.
  if (session.socket.state.peek() !== "open") throw new Dropped();
  draft.type("");
  try {
    await run();
  } catch (error) {
    const mayHaveRun = error instanceof Dropped || (error instanceof Error && error.cause === "aborted");
    if (!mayHaveRun) draft.putBack(text, ownWords);
    if (!(error instanceof Dropped)) throw error;
  }
}

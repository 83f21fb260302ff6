// The slash commands that the page carries out itself.

import { go } from "../app/route";
import { toast } from "../app/toasts";
import { DetailsSheet } from "../sheets/DetailsSheet";
import { HelpSheet } from "../sheets/HelpSheet";
import { ModelSheet } from "../sheets/ModelSheet";
import { RenameSheet } from "../sheets/RenameSheet";
import { openSheet } from "../ui/Sheet";
import { branchOff, createSession, renameSession } from "./actions";
import type { Session } from "./session";

interface Builtin {
  name: string;
  argumentHint?: string;
  description: string;
  run(session: Session, argument: string): unknown;
}

const showDetails = (session: Session) => openSheet(<DetailsSheet session={session} />);
const showHistory = (session: Session) => go(session.id, "history");

export const BUILTINS: Builtin[] = [
  {
    name: "model",
    argumentHint: "[name]",
    description: "Choose the model",
    run: (session, pattern) =>
      pattern ? session.command({ type: "select_model", pattern }) : openSheet(<ModelSheet session={session} />),
  },
  {
    name: "thinking",
    description: "Set the thinking level",
    run: (session) => openSheet(<ModelSheet session={session} />),
  },
  {
    name: "new",
    description: "Start a new session in this folder",
    run: async (session) => go(await createSession({ workspace: session.status.peek()?.workspace ?? "" })),
  },
  {
    name: "name",
    argumentHint: "[name]",
    description: "Name this session",
    run: ({ id, status }, name) =>
      name ? renameSession(id, name) : openSheet(<RenameSheet id={id} name={status.peek()?.name ?? ""} />),
  },
  {
    name: "compact",
    argumentHint: "[instructions]",
    description: "Summarise the conversation to free up context",
    run: (session, text) => session.command({ type: "compact", customInstructions: text || undefined }),
  },
  {
    name: "continue",
    description: "Continue a run that failed or was stopped",
    run: (session) => session.command({ type: "continue" }),
  },
  { name: "diff", description: "Show the changes to files", run: (session) => go(session.id, "changes") },
  { name: "rewind", description: "Restore the files and conversation to before a prompt", run: showHistory },
  { name: "tree", description: "Jump to any point in this session", run: showHistory },
  { name: "fork", description: "Fork a new session from an earlier prompt", run: showHistory },
  {
    name: "clone",
    description: "Continue in a copy of this branch",
    run: (session) => branchOff(session, { type: "clone" }),
  },
  { name: "session", description: "Show this session's size and cost", run: showDetails },
  { name: "sandbox", description: "Show the sandbox, or revoke a permission", run: showDetails },
  { name: "jobs", description: "Show and stop background jobs", run: showDetails },
  {
    name: "reload",
    description: "Reload plugins, settings and resources",
    run: (session) => session.command({ type: "reload" }).then(() => toast("Reloaded.")),
  },
  { name: "help", description: "Show the keys", run: () => openSheet(<HelpSheet />) },
];

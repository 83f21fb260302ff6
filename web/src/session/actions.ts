// What buttons and slash commands both do.

import { http, sessionPath } from "../api/http";
import type { CommandOf, Created, NewSession } from "../api/types";
import { go } from "../app/route";
import { Draft } from "./draft";
import type { Session } from "./session";

export async function createSession(wanted: NewSession): Promise<string> {
  return (await http<Created>("POST", "/sessions", wanted)).id;
}

export function renameSession(id: string, name: string) {
  return http("PATCH", sessionPath(id), { name });
}

export function stopSession(id: string) {
  return http("POST", `${sessionPath(id)}/stop`);
}

export async function takeBackQueue(session: Session) {
  const { steering, followUp } = await session.command({ type: "clear_queue" });
  // The queue does not say which words were quoted, or who wrote them.
  if (steering.length + followUp.length > 0) session.draft.putBack([...steering, ...followUp].join("\n\n"), "");
}

export function interrupt(session: Session) {
  return session.command({ type: "interrupt" });
}

/** Goes on in a copy of the session. */
export async function branchOff(session: Session, command: CommandOf<"fork" | "clone">) {
  const { cancelled, text } = await session.command(command);
  if (cancelled) return;
  const { sessionId } = await session.command({ type: "get_state" });
  new Draft(sessionId).putBack(text ?? "");
  go(sessionId);
}

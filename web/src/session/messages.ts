import { fieldsOf } from "../api/json";
import type { Block, Content, MessageOf } from "../api/types";

const SUBJECTS = ["command", "pattern", "path", "query", "url", "task", "question"];

export function textOf(content: (Content | Block)[]): string {
  return content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
}

/** Returns the name of the argument that says what a call is about, or "". */
export function subjectOf(args: unknown): string {
  return SUBJECTS.find((name) => typeof fieldsOf(args)[name] === "string") ?? "";
}

/** Tells whether pinion or a plugin wrote a message that the model takes as the user's. */
export function isFromHost(message: MessageOf<"user">): boolean {
  return fieldsOf(message).source === "pinion" || "customType" in message;
}

import { stored } from "../app/storage";
import type { DiffLine } from "../text/patch";

export interface Comment {
  path: string;
  line: DiffLine;
  text: string;
}

const MAX_QUOTED_CHARS = 500;

export function commentsOf(session: string) {
  return stored<Comment[]>(`comments:${session}`, []);
}

export function isOn(comment: Comment, path: string, line: DiffLine): boolean {
  const own = comment.line;
  return comment.path === path && own.number === line.number && own.kind === line.kind && own.text === line.text;
}

/** Makes one prompt of the comments. The agent may read the paths in `ownWords`, so that leaves out the quotes. */
export function promptOf(comments: Comment[]): { message: string; ownWords: string } {
  const quote = ({ path, line, text }: Comment) =>
    `${path}:${line.number}${line.kind === "removed" ? " (a removed line)" : ""}\n> ${line.text.trim().slice(0, MAX_QUOTED_CHARS)}\n${text}`;
  return {
    message: ["My comments on the changes:", ...comments.map(quote)].join("\n\n"),
    ownWords: comments.map(({ text }) => text).join("\n"),
  };
}

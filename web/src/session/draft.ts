import type { Signal } from "@preact/signals";
import type { Picture } from "../api/types";
import { stored } from "../app/storage";

/** What the user has written for a session and not yet sent. */
export class Draft {
  readonly text: Signal<string>;
  readonly pictures: Signal<Picture[]>;
  /** The user's own part, while the text also holds the words of others. The agent may read the paths named there. */
  readonly ownWords: Signal<string | null>;

  constructor(session: string) {
    this.text = stored(`draft:${session}`, "");
    this.pictures = stored<Picture[]>(`pictures:${session}`, []);
    this.ownWords = stored<string | null>(`own-words:${session}`, null);
  }

  type(text: string) {
    this.text.value = text;
    if (!text) this.ownWords.value = null;
  }

  /** Puts text before what is there, so that neither is lost. */
  putBack(text: string, ownWords?: string | null, pictures: Picture[] = []) {
    const join = (...parts: string[]) => parts.filter(Boolean).join("\n\n");
    const [typed, own] = [this.text.peek(), this.ownWords.peek()];
    if (typeof ownWords === "string" || own !== null) this.ownWords.value = join(ownWords ?? text, own ?? typed);
    this.text.value = join(text, typed);
    this.pictures.value = [...pictures, ...this.pictures.peek()];
  }

  clear() {
    this.type("");
    this.pictures.value = [];
  }
}

import type { Signal } from "@preact/signals";
import { Dropped } from "../api/socket";
import type { CommandOf } from "../api/types";
import { stored } from "../app/storage";
import { attempt } from "../app/toasts";
import type { Session } from "./session";

type Prompt = CommandOf<"prompt">;

/** The prompts that the server has not confirmed. Each has a key, so sending it again cannot run it twice. */
export class Outbox {
  readonly prompts: Signal<Prompt[]>;
  private readonly underWay = new Set<Prompt["key"]>();

  constructor(private readonly session: Session) {
    this.prompts = stored<Prompt[]>(`outbox:${session.id}`, []);
  }

  add(prompt: Omit<Prompt, "type">) {
    const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
    this.prompts.value = [...this.prompts.peek(), { ...prompt, type: "prompt", key }];
    if (this.session.phase.peek().name === "stopped") void this.session.attach();
    this.flush();
  }

  flush() {
    if (!this.session.isAttached) return;
    for (const prompt of this.prompts.peek()) {
      if (!this.underWay.has(prompt.key)) void attempt(() => this.send(prompt));
    }
  }

  /** Moves a prompt back to the editor. */
  takeBack(prompt: Prompt) {
    this.remove(prompt);
    this.session.draft.putBack(prompt.message, prompt.ownWords, prompt.images ?? []);
  }

  private remove({ key }: Prompt) {
    this.prompts.value = this.prompts.peek().filter((other) => other.key !== key);
  }

  private async send(prompt: Prompt) {
    this.underWay.add(prompt.key);
    // The mark is saved first, since the page may be gone before the answer comes.
    this.prompts.value = this.prompts.peek().map((it) => (it.key === prompt.key ? { ...it, resent: true } : it));
    try {
      await this.session.command(prompt);
      this.remove(prompt);
    } catch (error) {
      if (error instanceof Dropped) return;
      this.takeBack(prompt);
      throw error;
    } finally {
      this.underWay.delete(prompt.key);
    }
  }
}

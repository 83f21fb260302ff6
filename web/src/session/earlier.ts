import type { Session } from "./session";
import type { Transcript } from "./transcript";

const PAGE_SIZE = 300;

/** Fetches the messages before those that are loaded. */
export class Earlier {
  private loading?: Promise<void>;
  /** For each transcript, the compaction to undo next. It is null once there is none. */
  private readonly compactions = new WeakMap<Transcript, string | null>();

  constructor(private readonly session: Session) {}

  loadPage(): Promise<void> {
    this.loading ??= this.fetchPage().finally(() => {
      this.loading = undefined;
    });
    return this.loading;
  }

  /** Tells whether a compaction has replaced messages that are not shown. */
  hasCompacted(): boolean {
    const transcript = this.session.transcript.value;
    const { first, entries } = transcript.loaded.value;
    if (this.compactions.has(transcript)) return this.compactions.get(transcript) !== null;
    return first === 0 && entries.slice(0, 2).some((entry) => entry.message.peek().role === "compactionSummary");
  }

  async loadCompacted() {
    const transcript = this.session.transcript.peek();
    const entryId = this.compactions.get(transcript);
    const { messages, earlier } = await this.session.command({ type: "get_compacted_messages", entryId });
    if (this.compactions.get(transcript) !== entryId) return;
    this.compactions.set(transcript, earlier ?? null);
    transcript.prepend(messages);
  }

  private async fetchPage() {
    const transcript = this.session.transcript.peek();
    const end = transcript.loaded.peek().first;
    if (end <= 0) return;
    const frame = await this.session.socket.request({
      type: "list_messages",
      start: Math.max(0, end - PAGE_SIZE),
      end,
    });
    if (frame.type === "messages") transcript.prepend(frame.messages);
  }
}

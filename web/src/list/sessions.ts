import { signal } from "@preact/signals";
import { http } from "../api/http";
import { Socket } from "../api/socket";
import type { Frame, SessionPage, Summary } from "../api/types";
import { notifyOfChange } from "../app/notifications";
import { messageOf } from "../app/toasts";

const PAGE_SIZE = 50;

/** The server's sessions, kept up to date. */
export class Sessions {
  /** Every session that has been seen, whether the search finds it or not. */
  readonly known = signal(new Map<string, Summary>());
  /** The ids in the list, which is undefined until the first page has come. */
  readonly listed = signal<string[] | undefined>(undefined);
  readonly query = signal("");
  readonly next = signal<number | undefined>(undefined);
  readonly problem = signal("");
  readonly socket: Socket;
  /** What the watch last said. A page of the list can be ahead of it, and would hide a change. */
  private watched = new Map<string, Summary>();
  private lastLoad = 0;

  constructor() {
    this.socket = new Socket({ opened: () => this.watch(), received: (frame) => this.receive(frame) });
    void this.load();
  }

  async load(offset = 0) {
    const ticket = ++this.lastLoad;
    const fields = new URLSearchParams({ query: this.query.peek().trim(), offset: `${offset}`, limit: `${PAGE_SIZE}` });
    try {
      const { sessions, next } = await http<SessionPage>("GET", `/sessions?${fields}`);
      if (ticket !== this.lastLoad) return;
      // The watch is never behind for long, so it wins for a session that is loaded.
      this.remember(sessions.filter(({ id }) => !this.watched.get(id)?.isLoaded));
      const earlier = offset > 0 ? (this.listed.peek() ?? []) : [];
      this.listed.value = [...new Set([...earlier, ...sessions.map(({ id }) => id)])];
      this.next.value = next ?? undefined;
      this.problem.value = "";
    } catch (error) {
      if (ticket === this.lastLoad) this.problem.value = messageOf(error);
    }
  }

  /** Returns the list, the last used first. Without a search it also has the sessions that were loaded since. */
  shown(): Summary[] {
    const [listed, isSearch] = [new Set(this.listed.value), this.query.value.trim() !== ""];
    const shown = [...this.known.value.values()].filter(
      ({ id, isLoaded }) => listed.has(id) || (isLoaded && !isSearch),
    );
    return shown.sort((a, b) => b.modified - a.modified);
  }

  private remember(sessions: Summary[]) {
    this.known.value = new Map([...this.known.peek(), ...sessions.map((session) => [session.id, session] as const)]);
  }

  private watch() {
    // Sessions may have come and gone while there was no connection.
    if (this.listed.peek() || this.problem.peek()) void this.load();
    this.socket.send({ type: "list_sessions", id: 0, watch: true });
  }

  private receive(frame: Frame) {
    if (frame.type !== "sessions") return;
    for (const session of frame.sessions) notifyOfChange(this.watched.get(session.id), session);
    this.watched = new Map(frame.sessions.map((session) => [session.id, session]));
    const unloaded = [...this.known.peek().values()].filter(
      ({ id, isLoaded }) => isLoaded && !this.watched.get(id)?.isLoaded,
    );
    this.remember([
      ...frame.sessions.filter(({ isLoaded }) => isLoaded),
      ...unloaded.map((it): Summary => this.watched.get(it.id) ?? { ...it, isLoaded: false, state: "idle" }),
    ]);
    // Only the server knows whether a session was saved, and so stays in the list.
    if (unloaded.length > 0) void this.load();
  }
}

import { signal } from "@preact/signals";
import { deviceKey, http } from "./http";
import type { Command, Frame, Request } from "./types";

const HEARTBEAT_MS = 20_000;
const FIRST_PATIENCE_MS = 5000;
const LAST_PATIENCE_MS = 60_000;
const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 8000;

type WithoutId<Union> = Union extends unknown ? Omit<Union, "id"> : never;

/** The connection ended before the answer came, so the request may or may not have been carried out. */
export class Dropped extends Error {
  constructor() {
    super("There is no connection to the server. Try again once it is back.");
  }
}

interface Listener {
  /** Is called after each handshake. */
  opened(): void;
  /** Takes the frames that no request waits for. */
  received(frame: Frame): void;
}

/** A WebSocket to the server that comes back by itself. */
export class Socket {
  readonly state = signal<"connecting" | "open" | "lost">("connecting");
  private wire?: WebSocket;
  private readonly waiting = new Map<unknown, { resolve(frame: Frame): void; reject(error: Error): void }>();
  private readonly lifetime = new AbortController();
  private readonly heartbeat = setInterval(() => this.check(), HEARTBEAT_MS);
  private lastId = 0;
  private retryMs = FIRST_RETRY_MS;
  private patienceMs = FIRST_PATIENCE_MS;
  private unsentBytes = 0;
  private retry?: number;
  private deadline?: number;

  constructor(private readonly listener: Listener) {
    const { signal } = this.lifetime;
    addEventListener("online", () => this.check(), { signal });
    document.addEventListener("visibilitychange", () => document.hidden || this.check(), { signal });
    this.connect();
  }

  /** Sends a request or a command, and returns the frame that answers it. */
  request(body: WithoutId<Request> | Command): Promise<Frame> {
    const id = ++this.lastId;
    return new Promise((resolve, reject) => {
      this.send({ ...body, id } as Request | Command);
      this.waiting.set(id, { resolve, reject });
    });
  }

  send(body: Request | Command) {
    if (this.state.peek() !== "open") throw new Dropped();
    this.wire?.send(JSON.stringify(body));
  }

  /** Finds out whether the connection lives. After a phone has slept, a dead one can still look open. */
  check() {
    if (!this.wire) return this.connect();
    // A picture on a slow line holds the answer up. While less and less of it is left, the line lives.
    const isSending = this.wire.bufferedAmount > 0 && this.wire.bufferedAmount !== this.unsentBytes;
    this.unsentBytes = this.wire.bufferedAmount;
    if (this.state.peek() !== "open" || this.deadline !== undefined || isSending) return;
    this.expectFrame();
    const answered = () => {
      this.patienceMs = FIRST_PATIENCE_MS;
    };
    this.request({ type: "refresh" }).then(answered, () => undefined);
  }

  close() {
    this.lifetime.abort();
    clearInterval(this.heartbeat);
    this.hangUp();
  }

  private connect() {
    clearTimeout(this.retry);
    const wire = new WebSocket(`${location.origin.replace("http", "ws")}/v1/socket`);
    wire.onopen = () => wire.send(JSON.stringify({ type: "hello", version: 1, token: deviceKey.peek() }));
    wire.onmessage = (event) => this.receive(JSON.parse(event.data));
    wire.onclose = () => this.lose();
    this.wire = wire;
    this.expectFrame();
  }

  private expectFrame() {
    this.deadline = window.setTimeout(() => {
      // The line may only be slow, and a large snapshot would then never get through.
      this.patienceMs = Math.min(this.patienceMs * 2, LAST_PATIENCE_MS);
      this.lose();
    }, this.patienceMs);
  }

  private receive(frame: Frame) {
    clearTimeout(this.deadline);
    this.deadline = undefined;
    if (frame.type === "welcome") {
      this.retryMs = FIRST_RETRY_MS;
      this.state.value = "open";
      return this.listener.opened();
    }
    const id = "id" in frame ? frame.id : undefined;
    const waiter = this.waiting.get(id);
    this.waiting.delete(id);
    if (!waiter) this.listener.received(frame);
    else if (frame.type === "refused") waiter.reject(new Error(frame.error));
    else waiter.resolve(frame);
  }

  private lose() {
    this.hangUp();
    // A browser does not say why a WebSocket was refused. This call signs the page out if the device was revoked.
    http("GET", "/devices").catch(() => undefined);
    this.retry = window.setTimeout(() => this.connect(), this.retryMs);
    this.retryMs = Math.min(this.retryMs * 2, LAST_RETRY_MS);
  }

  private hangUp() {
    clearTimeout(this.retry);
    clearTimeout(this.deadline);
    if (this.wire) Object.assign(this.wire, { onopen: null, onmessage: null, onclose: null }).close();
    this.wire = undefined;
    this.deadline = undefined;
    this.state.value = "lost";
    for (const waiter of this.waiting.values()) waiter.reject(new Dropped());
    this.waiting.clear();
  }
}

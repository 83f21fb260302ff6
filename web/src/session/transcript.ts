import { type Signal, signal } from "@preact/signals";
import { fieldsOf, stringOf } from "../api/json";
import type { Block, Message, RecordOf, ReplyUpdate, ToolOutput } from "../api/types";
import { subjectOf } from "./messages";

/** What is known of a tool call beyond its arguments. */
export interface CallState {
  isRunning: boolean;
  output?: ToolOutput;
  isError?: boolean;
  durationMs?: number | null;
  /** The call that the tool's plugin is making. */
  remark?: string;
}

/** A reply that is still arriving. */
export interface Arriving {
  role: "arriving";
  content: Block[];
}

/** One message. Each has signals of its own, so that a change draws only its row again. */
export interface Entry {
  key: number;
  message: Signal<Message | Arriving>;
  calls: Signal<Record<string, CallState | undefined>>;
}

let lastKey = 0;

function entryOf(message: Message | Arriving): Entry {
  return { key: ++lastKey, message: signal(message), calls: signal({}) };
}

function changeCall(reply: Entry | undefined, id: string, change: CallState) {
  if (reply) reply.calls.value = { ...reply.calls.peek(), [id]: { ...reply.calls.peek()[id], ...change } };
}

/** Hands each result to the reply before it. Some providers use the same id in every reply. */
function pair(entries: Entry[]) {
  let reply: Entry | undefined;
  for (const entry of entries) {
    const message = entry.message.peek();
    if (message.role === "assistant") reply = entry;
    if (message.role !== "toolResult") continue;
    const { isError, durationMs } = message;
    changeCall(reply, message.toolCallId, { isRunning: false, output: message, isError, durationMs });
  }
}

function grown(block: Block | undefined, update: ReplyUpdate): Block | undefined {
  switch (update.type) {
    case "text_delta":
      return { type: "text", text: (block?.type === "text" ? block.text : "") + update.delta };
    case "text_end":
      return { type: "text", text: update.content };
    case "thinking_delta":
      return { type: "thinking", thinking: (block?.type === "thinking" ? block.thinking : "") + update.delta };
    case "thinking_end":
      return { type: "thinking", thinking: update.content };
    case "toolcall_start":
      return { type: "toolCall", id: update.id, name: update.toolName, arguments: {} };
    case "toolcall_end":
      return { ...update.toolCall, type: "toolCall" };
    default:
      return block;
  }
}

/** The end of a conversation, to which earlier messages can be added. A move or a compaction makes a new one. */
export class Transcript {
  readonly key = ++lastKey;
  /** `first` is the index of `entries[0]` in the server's list. What a compaction has replaced lies below zero. */
  readonly loaded: Signal<{ first: number; entries: Entry[] }>;
  readonly arriving = signal<Entry | undefined>(undefined);
  private blocks: Block[] = [];
  private frame?: number;

  constructor(messages: Message[], skipped: number) {
    const entries = messages.map(entryOf);
    pair(entries);
    this.loaded = signal({ first: skipped, entries });
  }

  get end(): number {
    return this.loaded.value.first + this.loaded.value.entries.length;
  }

  prepend(messages: Message[]) {
    const [{ first, entries }, added] = [this.loaded.peek(), messages.map(entryOf)];
    const firstReply = entries.findIndex((entry) => entry.message.peek().role === "assistant");
    pair([...added, ...(firstReply < 0 ? entries : entries.slice(0, firstReply))]);
    this.loaded.value = { first: first - added.length, entries: [...added, ...entries] };
  }

  add(message: Message) {
    // A reply keeps its row, and with that what the user has unfolded or selected.
    const entry = (message.role === "assistant" && this.arriving.peek()) || entryOf(message);
    if (message.role === "assistant") this.dropArriving();
    entry.message.value = message;
    const reply = this.lastReply();
    if (reply && message.role === "toolResult") pair([reply, entry]);
    const { first, entries } = this.loaded.peek();
    this.loaded.value = { first, entries: [...entries, entry] };
  }

  grow(update: ReplyUpdate) {
    this.blocks[update.contentIndex] = grown(this.blocks[update.contentIndex], update) ?? { type: "unknown" };
    // Deltas can come faster than the screen shows them.
    this.frame ??= requestAnimationFrame(() => {
      this.frame = undefined;
      const message: Arriving = { role: "arriving", content: [...this.blocks] };
      const entry = this.arriving.peek();
      if (entry) entry.message.value = message;
      else this.arriving.value = entryOf(message);
    });
  }

  dropArriving() {
    if (this.frame !== undefined) cancelAnimationFrame(this.frame);
    this.frame = undefined;
    this.blocks = [];
    this.arriving.value = undefined;
  }

  track(event: RecordOf<"tool_execution_start" | "tool_execution_update" | "tool_execution_end">) {
    const [reply, id] = [this.lastReply(), event.toolCallId];
    if (event.parentToolCallId) {
      if (event.type !== "tool_execution_start") return;
      const remark = `${event.toolName} ${stringOf(fieldsOf(event.args)[subjectOf(event.args)])}`;
      changeCall(reply, event.parentToolCallId, { isRunning: true, remark });
    } else if (event.type === "tool_execution_end") {
      const { result: output, isError, durationMs } = event;
      changeCall(reply, id, { isRunning: false, output, isError, durationMs });
    } else {
      const output = event.type === "tool_execution_update" ? event.partialResult : undefined;
      changeCall(reply, id, { isRunning: true, output });
    }
  }

  lastReply(): Entry | undefined {
    return this.loaded.peek().entries.findLast((entry) => entry.message.peek().role === "assistant");
  }
}

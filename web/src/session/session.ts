import { batch, signal } from "@preact/signals";
import { Dropped, Socket } from "../api/socket";
import type { Command, CommandOf, DataOf, Frame, Offers, Status, Tone, ToolOutput } from "../api/types";
import { pluginTheme } from "../app/theme";
import { messageOf } from "../app/toasts";
import { Draft } from "./draft";
import { Earlier } from "./earlier";
import { Outbox } from "./outbox";
import { PluginDisplay } from "./plugin-display";
import { applyRecord } from "./records";
import { Transcript } from "./transcript";

const FIRST_MESSAGES = 100;
const MAX_NOTES = 100;

/** Something to show among the messages, which is not saved with them. */
export interface Note {
  key: string;
  /** The index of the message that it comes before. */
  place: number;
  tone: Tone;
  text: string;
  plugin?: string | null;
  link?: string;
}

export interface Shell {
  id: number;
  command: string;
  output?: ToolOutput;
}

type Phase = { name: "opening" | "open" } | { name: "stopped" | "refused"; reason: string };
export type DialogAnswer = Omit<CommandOf<"extension_ui_response">, "type" | "id">;

/** The session on the screen. It has a socket of its own, so no frame of another session can reach it. */
export class Session {
  readonly phase = signal<Phase>({ name: "opening" });
  readonly status = signal<Status | undefined>(undefined);
  readonly offers = signal<Offers | undefined>(undefined);
  readonly transcript = signal(new Transcript([], 0));
  readonly notes = signal<Note[]>([]);
  readonly shells = signal<Shell[]>([]);
  /** What holds the run up, such as a retry. */
  readonly delay = signal("");
  /** Counts the moments after which the files or the tree may differ. */
  readonly revision = signal(0);
  /** What a screen reader is told. */
  readonly announcement = signal("");
  readonly plugins = new PluginDisplay();
  readonly earlier = new Earlier(this);
  readonly draft: Draft;
  readonly outbox: Outbox;
  readonly socket: Socket;
  private position?: { epoch: string; seq: number };
  private lastNote = 0;

  constructor(readonly id: string) {
    this.draft = new Draft(id);
    this.outbox = new Outbox(this);
    this.socket = new Socket({
      // To attach would load a session that somebody has stopped.
      opened: () => this.phase.peek().name !== "stopped" && this.attach(),
      received: (frame) => batch(() => this.receive(frame)),
    });
  }

  get isAttached(): boolean {
    return this.socket.state.value === "open" && this.phase.value.name === "open";
  }

  get isWorking(): boolean {
    const status = this.status.value;
    return this.phase.value.name !== "stopped" && Boolean(status?.isBusy || status?.isRunning);
  }

  async attach() {
    this.phase.value = { name: "opening" };
    try {
      await this.socket.request({ type: "attach", session: this.id, resume: this.position, tail: FIRST_MESSAGES });
      this.phase.value = { name: "open" };
      this.outbox.flush();
    } catch (error) {
      if (!(error instanceof Dropped)) this.phase.value = { name: "refused", reason: messageOf(error) };
    }
  }

  /** Runs a command and returns its data. A refusal is thrown. */
  async command<Sent extends Command>(command: Sent): Promise<DataOf<Sent["type"]>> {
    if (this.phase.peek().name === "stopped") await this.attach();
    const response = await this.socket.request(command);
    if ("error" in response) throw new Error(response.error, { cause: "cause" in response && response.cause });
    return ("data" in response ? response.data : undefined) as DataOf<Sent["type"]>;
  }

  answer(id: string, answer: DialogAnswer) {
    this.socket.send({ type: "extension_ui_response", id, ...answer });
  }

  note(note: Omit<Note, "key" | "place">) {
    const added = { ...note, key: `note-${++this.lastNote}`, place: this.transcript.peek().end };
    this.notes.value = [...this.notes.peek(), added].slice(-MAX_NOTES);
    this.announcement.value = note.text;
  }

  replaceTranscript(transcript: Transcript) {
    this.transcript.value = transcript;
    this.notes.value = [];
    this.revision.value++;
  }

  close() {
    this.socket.close();
    pluginTheme.value = "";
  }

  private forgetOngoing() {
    this.plugins.clear();
    this.shells.value = [];
    this.delay.value = "";
    this.transcript.peek().dropArriving();
  }

  private receive(frame: Frame) {
    if (frame.type === "snapshot") {
      this.position = { epoch: frame.epoch, seq: frame.seq };
      this.forgetOngoing();
      this.status.value = frame.status;
      this.offers.value = frame.offers;
      this.replaceTranscript(new Transcript(frame.messages, frame.skipped ?? 0));
      for (const record of frame.ongoing) applyRecord(this, record);
    } else if (frame.type === "change" && this.position) {
      this.position.seq = frame.seq;
      for (const record of frame.records) applyRecord(this, record);
    } else if (frame.type === "detached") {
      this.position = undefined;
      this.forgetOngoing();
      this.phase.value = { name: "stopped", reason: frame.reason };
    }
  }
}

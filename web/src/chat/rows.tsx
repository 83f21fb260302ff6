// How each kind of message looks.

import { fieldsOf, stringOf } from "../api/json";
import type { Content, Message, MessageOf } from "../api/types";
import { isFromHost, textOf } from "../session/messages";
import type { Note, Session } from "../session/session";
import type { Entry } from "../session/transcript";
import { Ansi } from "../text/Ansi";
import { compact, oneLine } from "../text/format";
import { Link } from "../text/Link";
import { Markdown } from "../text/Markdown";
import { Clipped } from "../ui/Clipped";
import { Fold } from "../ui/Fold";
import { ShellCall } from "./Call";
import { Pictures } from "./Pictures";
import { Reply } from "./Reply";
import { viewOf } from "./views";

const FOLDED_LINES = 14;

export function NoteRow({ note }: { note: Omit<Note, "key" | "place"> }) {
  return (
    <div class={`note ${note.tone}`}>
      {note.plugin && <span class="badge">{note.plugin}</span>}
      <Clipped text={note.text} lines={FOLDED_LINES}>
        {(text) => (
          <p>
            <Ansi text={text} />
          </p>
        )}
      </Clipped>
      {note.link && <Link href={note.link}>{note.link}</Link>}
    </div>
  );
}

function Prompt({ content }: { content: Content[] }) {
  return (
    <div class="prompt">
      <span class="unseen">You: </span>
      <Clipped text={textOf(content)} lines={FOLDED_LINES}>
        {(text) => <p>{text}</p>}
      </Clipped>
      <Pictures content={content} />
    </div>
  );
}

function Summary({ heading, text }: { heading: string; text: string }) {
  return (
    <Fold class="aside" head={<span>{heading}</span>}>
      <Markdown text={text} />
    </Fold>
  );
}

function pluginMessage(message: MessageOf<"user" | "custom">) {
  const { customType, display, details } = fieldsOf(message);
  if (!display) return null;
  return (
    <Fold class="aside" isOpen head={<span>From a plugin: {oneLine(stringOf(customType), 60)}</span>}>
      {viewOf(details) ?? (
        <Clipped text={textOf(message.content)} lines={FOLDED_LINES}>
          {(text) => <Markdown text={text} />}
        </Clipped>
      )}
      <Pictures content={message.content} />
    </Fold>
  );
}

function otherThanReply(message: Message) {
  switch (message.role) {
    case "user":
      if ("customType" in message) return pluginMessage(message);
      return isFromHost(message) ? (
        <NoteRow note={{ tone: "info", text: textOf(message.content) }} />
      ) : (
        <Prompt content={message.content} />
      );
    case "custom":
      return pluginMessage(message);
    case "bashExecution": {
      const { command, output, exitCode, cancelled } = message;
      const state = {
        isRunning: false,
        isError: exitCode !== 0,
        output: { content: [{ type: "text" as const, text: output }] },
      };
      return (
        <ShellCall
          command={command}
          state={state}
          remark={cancelled ? "stopped" : exitCode ? `exit code ${exitCode}` : ""}
        />
      );
    }
    case "branchSummary":
      return <Summary heading="Summary of the previous branch" text={message.summary} />;
    case "compactionSummary":
      return <Summary heading={`Compacted from ${compact(message.tokensBefore)} tokens`} text={message.summary} />;
    default:
      return null;
  }
}

export function MessageRow({ entry, index, session }: { entry: Entry; index: number; session: Session }) {
  const message = entry.message.value;
  const isReply = message.role === "assistant" || message.role === "arriving";
  const content = isReply ? <Reply message={message} entry={entry} session={session} /> : otherThanReply(message);
  return (
    content && (
      <div class="message" data-index={index}>
        {content}
      </div>
    )
  );
}

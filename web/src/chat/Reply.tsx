import type { Block, MessageOf } from "../api/types";
import { textOf } from "../session/messages";
import type { Session } from "../session/session";
import type { Arriving, Entry } from "../session/transcript";
import { oneLine, plain } from "../text/format";
import { Markdown } from "../text/Markdown";
import { CopyButton } from "../ui/CopyButton";
import { Fold } from "../ui/Fold";
import { Call } from "./Call";

const GLIMPSE_CHARS = 80;

function Thinking({ text, isGrowing, session }: { text: string; isGrowing: boolean; session: Session }) {
  const label = plain(session.plugins.thinkingLabel.value) || (isGrowing ? "Thinking" : "Thought");
  const glimpse = oneLine(isGrowing ? text.slice(-GLIMPSE_CHARS) : text, GLIMPSE_CHARS);
  return (
    <Fold
      class="thinking"
      head={
        <>
          <strong>{label}</strong>
          <span class="subject">{glimpse}</span>
        </>
      }
    >
      <Markdown text={text} isGrowing={isGrowing} />
    </Fold>
  );
}

function Ending({ message }: { message: MessageOf<"assistant"> }) {
  switch (message.stopReason) {
    case "aborted":
      return <p class="note info">Stopped.</p>;
    case "length":
      return <p class="note warning">The reply was cut off at the model's output limit. Ask for the rest.</p>;
    case "error":
      return <p class="note error">{plain(message.errorMessage ?? "The request failed.")}</p>;
    case "stop":
      return (
        <div class="reply-tools">
          <CopyButton text={textOf(message.content)} label="Copy the reply" />
        </div>
      );
    default:
      return null;
  }
}

export function Reply({
  message,
  entry,
  session,
}: {
  message: MessageOf<"assistant"> | Arriving;
  entry: Entry;
  session: Session;
}) {
  const show = (block: Block, index: number) => {
    const isGrowing = message.role === "arriving" && index === message.content.length - 1;
    if (block.type === "text" && block.text.trim())
      return <Markdown key={index} text={block.text} isGrowing={isGrowing} />;
    if (block.type === "thinking" && block.thinking.trim())
      return <Thinking key={index} text={block.thinking} isGrowing={isGrowing} session={session} />;
    return block.type === "toolCall" && <Call key={index} call={block} entry={entry} session={session} />;
  };
  return (
    <>
      <span class="unseen">Agent: </span>
      {message.content.map(show)}
      {message.role === "assistant" && <Ending message={message} />}
    </>
  );
}

import type { ComponentChild } from "preact";
import { useEffect } from "preact/hooks";
import { attempt } from "../app/toasts";
import { placeOf } from "../list/projects";
import type { Session } from "../session/session";
import { Icon } from "../ui/Icon";
import { Empty } from "../ui/states";
import { Activity } from "./Activity";
import { ShellCall } from "./Call";
import { MessageRow, NoteRow } from "./rows";
import { useWindow } from "./window";

function Greeting({ session }: { session: Session }) {
  return (
    <Empty icon="chat" title={`What shall we do in ${placeOf(session.status.value?.workspace ?? "").name}?`}>
      <p>
        Type <kbd>/</kbd> for commands, <kbd>@</kbd> for files or <kbd>!</kbd> for the shell.
      </p>
    </Empty>
  );
}

function Shells({ session }: { session: Session }) {
  return (
    <>
      {session.shells.value.map(({ id, command, output }) => (
        <ShellCall key={id} command={command} state={{ isRunning: true, output }} />
      ))}
    </>
  );
}

export function Conversation({ session }: { session: Session }) {
  const { scroller, range, isAway, onScroll, toEnd, toStart } = useWindow(session);
  const transcript = session.transcript.peek();
  const [{ first, entries }, arriving, notes] = [
    transcript.loaded.value,
    transcript.arriving.value,
    session.notes.value,
  ];
  const [isSending, isAtEnd] = [session.outbox.prompts.value.length > 0, range.to === Infinity];
  useEffect(() => {
    if (isSending) toEnd();
  }, [isSending]);

  const rows: ComponentChild[] = [];
  for (let index = range.from; index <= Math.min(range.to - 1, transcript.end); index++) {
    rows.push(...notes.filter(({ place }) => place === index).map((note) => <NoteRow key={note.key} note={note} />));
    const entry = entries[index - first] ?? arriving;
    if (entry) rows.push(<MessageRow key={entry.key} entry={entry} index={index} session={session} />);
  }

  const isEmpty =
    first === 0 &&
    !session.isWorking &&
    session.shells.value.length === 0 &&
    entries.every((entry) => entry.message.peek().role === "system");
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "Home" && event.key !== "End") return;
    event.preventDefault();
    void attempt(event.key === "Home" ? toStart : toEnd);
  };
  return (
    <>
      <section
        ref={scroller}
        class="scroller"
        aria-label="Conversation"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: The keyboard has to reach what scrolls.
        tabIndex={0}
        onScroll={onScroll}
        onKeyDown={onKeyDown}
      >
        <div class="column conversation">
          {range.from > 0 && (
            <p class="muted center">
              {session.isAttached ? "Loading earlier messages…" : "Earlier messages load once the session is back."}
            </p>
          )}
          {range.from === first && session.earlier.hasCompacted() && (
            <button
              type="button"
              class="more"
              aria-expanded="false"
              onClick={() => attempt(() => session.earlier.loadCompacted())}
            >
              Show what was compacted
            </button>
          )}
          {isEmpty && <Greeting session={session} />}
          {rows}
          {isAtEnd && <Shells session={session} />}
          {isAtEnd && <Activity session={session} />}
        </div>
      </section>
      {isAway && (
        <button type="button" class="to-end" aria-label="Go to the latest message" onClick={toEnd}>
          <Icon name="down" />
        </button>
      )}
    </>
  );
}

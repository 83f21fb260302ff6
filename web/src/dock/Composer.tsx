import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { attempt } from "../app/toasts";
import { sourceOf } from "../chat/Pictures";
import { interrupt } from "../session/actions";
import type { Session } from "../session/session";
import { type Queue, submit } from "../session/submit";
import { isTouch } from "../ui/hooks";
import { IconButton } from "../ui/Icon";
import { ComposerBar } from "./ComposerBar";
import { type Suggestion, useCompletion } from "./completion";
import { readPicture } from "./pictures";
import { Suggestions } from "./Suggestions";

function Attached({ session }: { session: Session }) {
  const { pictures } = session.draft;
  if (pictures.value.length === 0) return null;
  const remove = (index: number) => {
    pictures.value = pictures.value.toSpliced(index, 1);
  };
  return (
    <div class="attached">
      {pictures.value.map((picture, index) => (
        <div key={index}>
          <img src={sourceOf(picture)} alt={`Attachment ${index + 1}`} />
          <IconButton icon="close" label={`Remove attachment ${index + 1}`} onClick={() => remove(index)} />
        </div>
      ))}
      {session.status.value?.model.input.includes("image") === false && (
        <p class="muted">This model cannot see pictures.</p>
      )}
    </div>
  );
}

export function Composer({ session }: { session: Session }) {
  const { draft } = session;
  const text = draft.text.value;
  const input = useRef<HTMLTextAreaElement>(null);
  /** The text before the cursor as of the last keystroke. It is empty while suggestions are dismissed. */
  const [before, setBefore] = useState("");
  const [place, setPlace] = useState(0);
  const { word, suggestions } = useCompletion(session, text.startsWith(before) ? before : "");
  const selected = Math.min(place, suggestions.length - 1);
  const suggestion = suggestions[selected];

  useLayoutEffect(() => {
    if (!isTouch) input.current?.focus();
  }, []);

  const typed = ({ value, selectionStart }: HTMLTextAreaElement) => {
    draft.type(value);
    setBefore(value.slice(0, selectionStart));
    setPlace(0);
  };
  const pick = ({ text: replacement }: Suggestion) => {
    if (!input.current) return;
    input.current.setRangeText(replacement, before.length - word.length, before.length, "end");
    typed(input.current);
  };
  const send = (queue: Queue) => {
    if (!isTouch) input.current?.focus();
    return attempt(() => submit(session, queue));
  };
  const attach = (files: Iterable<File>) =>
    attempt(async () => {
      const added = await Promise.all([...files].map(readPicture));
      draft.pictures.value = [...draft.pictures.value, ...added];
    });
  const takeFiles = (event: Event, transfer: DataTransfer | null) => {
    if (!transfer?.files.length) return;
    event.preventDefault();
    void attach(transfer.files);
  };

  const onKeyDown = (event: KeyboardEvent) => {
    const { key, shiftKey, altKey } = event;
    if (event.isComposing || shiftKey) return;
    // A phone's Enter makes a new line, since it has no Shift to go with it.
    const sends = key === "Enter" && (!isTouch || event.ctrlKey || event.metaKey);
    const step = { ArrowDown: 1, ArrowUp: suggestions.length - 1 }[key];
    const isTypedOut = suggestion?.text.trim() === word && !word.startsWith("@");
    if (suggestion && step !== undefined) setPlace((selected + step) % suggestions.length);
    else if (suggestion && (key === "Tab" || (key === "Enter" && !isTypedOut))) pick(suggestion);
    else if (suggestion && key === "Escape") setBefore("");
    else if (sends) void send(altKey ? "followUp" : "steer");
    else if (key === "Escape" && (session.isWorking || session.shells.peek().length > 0))
      void attempt(() => interrupt(session));
    else return;
    event.preventDefault();
  };

  return (
    <div class="composer">
      {suggestion && <Suggestions suggestions={suggestions} selected={selected} onPick={pick} />}
      <Attached session={session} />
      <div class="growing" data-text={text}>
        <textarea
          ref={input}
          id="message"
          rows={1}
          aria-label="Message"
          aria-autocomplete="list"
          aria-controls={suggestion && "suggestions"}
          aria-activedescendant={suggestion && `suggestion-${selected}`}
          placeholder={session.isWorking ? "Steer the agent…" : "Message the agent…"}
          value={text}
          onInput={(event) => typed(event.currentTarget)}
          onClick={() => setBefore("")}
          onKeyDown={onKeyDown}
          onPaste={(event) => takeFiles(event, event.clipboardData)}
          onDrop={(event) => takeFiles(event, event.dataTransfer)}
        />
      </div>
      <ComposerBar session={session} onSend={send} onAttach={attach} />
    </div>
  );
}

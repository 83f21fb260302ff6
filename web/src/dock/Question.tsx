import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { attempt } from "../app/toasts";
import type { Question as Asked } from "../session/plugin-display";
import type { DialogAnswer, Session } from "../session/session";
import { duration, plain, revealed } from "../text/format";
import { isTouch } from "../ui/hooks";
import { Icon, IconButton } from "../ui/Icon";
import { Confirm, Select, TextForm } from "./forms";
import { Surface, sendToSurface } from "./Surface";

/** A tap that was meant for what was there before must not answer. */
const READING_MS = 400;

/** A dialog of the sandbox or of a plugin. No plugin can be named `pinion`, so only pinion's own get the shield. */
export function Question({ question, waiting, session }: { question: Asked; waiting: number; session: Session }) {
  const card = useRef<HTMLDivElement>(null);
  const [isRead, setRead] = useState(false);
  const isHost = question.plugin === "pinion";
  const [title, ...rest] = (isHost ? revealed(question.title) : plain(question.title)).split("\n");

  useEffect(() => {
    const timer = setTimeout(() => setRead(true), READING_MS);
    return () => clearTimeout(timer);
  }, []);
  useLayoutEffect(() => {
    const [element, active] = [card.current, document.activeElement];
    const isTyping =
      (active instanceof HTMLTextAreaElement || active instanceof HTMLInputElement) && active.value !== "";
    const target = isTouch ? null : element?.querySelector<HTMLElement>("[data-first]");
    if (!isTyping) (target ?? element)?.focus();
    session.announcement.value = `${question.plugin} asks: ${question.title}`;
    return () => {
      const hadFocus = element?.contains(document.activeElement) || document.activeElement === document.body;
      if (hadFocus && !isTouch) document.getElementById("message")?.focus();
    };
  }, [question, session]);

  const answer = (given: DialogAnswer) => attempt(() => session.answer(question.id, given));
  const dismiss = () =>
    question.method === "openSurface"
      ? sendToSurface(session, question.id, { kind: "closed" })
      : answer({ cancelled: true });
  return (
    <div
      ref={card}
      class={isHost ? "question of-host" : "question"}
      role="dialog"
      aria-labelledby="asker question"
      tabIndex={-1}
      onKeyDown={(event) => event.key === "Escape" && !event.defaultPrevented && dismiss()}
    >
      <div class="question-head">
        <span id="asker">
          {isHost ? (
            <>
              <Icon name="shield" /> pinion asks
            </>
          ) : (
            <>
              The plugin <span class="badge">{question.plugin}</span>{" "}
              {question.method === "openSurface" ? "shows" : "asks"}
            </>
          )}
        </span>
        {waiting > 0 && <span>{waiting} more</span>}
        <IconButton icon="close" label="Dismiss" onClick={dismiss} />
      </div>
      <h2 id="question">{title || "A question"}</h2>
      {rest.length > 0 && <pre class="output">{rest.join("\n")}</pre>}
      {question.method === "confirm" && <Confirm question={question} isRead={isRead} answer={answer} />}
      {question.method === "select" && <Select question={question} isRead={isRead} answer={answer} />}
      {(question.method === "input" || question.method === "editor") && (
        <TextForm question={question} isRead={isRead} answer={answer} />
      )}
      {question.method === "openSurface" && <Surface id={question.id} session={session} />}
      {question.timeout && <p class="muted">It closes by itself after {duration(question.timeout)}.</p>}
    </div>
  );
}

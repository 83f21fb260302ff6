import { attempt } from "../app/toasts";
import { takeBackQueue } from "../session/actions";
import type { Session } from "../session/session";
import { oneLine } from "../text/format";

/** The messages that the model has not seen: those in the session's queues, and those that have not got there. */
export function Queued({ session }: { session: Session }) {
  const { steering = [], followUp = [] } = session.status.value ?? {};
  const queued = [...steering.map((text) => ["Steering", text]), ...followUp.map((text) => ["Queued", text])];
  const unsent = session.outbox.prompts.value;
  if (queued.length + unsent.length === 0) return null;
  return (
    <ul class="queued" aria-label="Waiting messages">
      {queued.map(([label, text = ""], index) => (
        <li key={index}>
          <span class="badge">{label}</span>
          <span class="subject">{oneLine(text)}</span>
          {index === 0 && (
            <button type="button" class="link" onClick={() => attempt(() => takeBackQueue(session))}>
              Take back
            </button>
          )}
        </li>
      ))}
      {unsent.map((prompt) => (
        <li key={prompt.key} class={session.isAttached ? "sending" : undefined}>
          <span class="badge">{session.isAttached ? "Sending" : prompt.resent ? "Not confirmed" : "Not sent yet"}</span>
          <span class="subject">{oneLine(prompt.message)}</span>
          {!prompt.resent && (
            <button type="button" class="link" onClick={() => session.outbox.takeBack(prompt)}>
              Take back
            </button>
          )}
        </li>
      ))}
    </ul>
  );
}

import { useEffect, useState } from "preact/hooks";
import { canNotify, isNotifying, setNotifying } from "../app/notifications";
import { attempt } from "../app/toasts";
import type { Session } from "../session/session";
import { Ansi } from "../text/Ansi";

const MIN_FRAME_MS = 50;

function PluginSpinner({ frames, intervalMs }: { frames: string[]; intervalMs: number }) {
  const [step, setStep] = useState(0);
  useEffect(() => {
    if (matchMedia("(prefers-reduced-motion)").matches) return;
    const timer = setInterval(() => setStep((last) => last + 1), Math.max(intervalMs, MIN_FRAME_MS));
    return () => clearInterval(timer);
  }, [intervalMs]);
  return (
    <span aria-hidden="true">
      <Ansi text={frames[step % frames.length] ?? ""} />
    </span>
  );
}

/** The line below the conversation: what the agent is doing, or how to go on. */
export function Activity({ session }: { session: Session }) {
  const { plugins } = session;
  const [status, spinner] = [session.status.value, plugins.spinner.value];
  if (plugins.questions.value.length > 0 || !session.isAttached) return null;
  const loading = status?.loading?.length ? `Loading ${status.loading.join(", ")}` : "";
  if (session.isWorking || loading) {
    return (
      <div class="activity">
        {spinner ? <PluginSpinner {...spinner} /> : <span class="spinner" />}
        <span>
          <Ansi text={session.delay.value || loading || plugins.workingMessage.value || "Working"} />
        </span>
        {canNotify && !isNotifying() && Notification.permission === "default" && (
          <button type="button" class="link" onClick={() => attempt(() => setNotifying(true))}>
            Notify me
          </button>
        )}
        {Boolean(status?.foregroundCommands) && (
          <button
            type="button"
            class="link"
            onClick={() => attempt(() => session.command({ type: "move_to_background" }))}
          >
            Move to the background
          </button>
        )}
      </div>
    );
  }
  if (!status?.canContinue) return null;
  return (
    <div class="activity">
      The last run did not finish.
      <button type="button" class="button" onClick={() => attempt(() => session.command({ type: "continue" }))}>
        Continue
      </button>
    </div>
  );
}

import { useRef } from "preact/hooks";
import { attempt } from "../app/toasts";
import { interrupt } from "../session/actions";
import type { Session } from "../session/session";
import type { Queue } from "../session/submit";
import { DetailsSheet } from "../sheets/DetailsSheet";
import { ModelSheet } from "../sheets/ModelSheet";
import { counted, dollars } from "../text/format";
import { Icon, IconButton } from "../ui/Icon";
import { openSheet } from "../ui/Sheet";

interface Props {
  session: Session;
  onSend(queue: Queue): void;
  onAttach(files: File[]): void;
}

function Facts({ session }: { session: Session }) {
  const status = session.status.value;
  if (!status) return null;
  const { model, cost, contextTokens, runningJobs, sandbox } = status;
  const used = Math.round((100 * contextTokens) / (model.contextWindow || Infinity));
  const facts = [
    sandbox === "off" && "No sandbox",
    runningJobs > 0 && counted(runningJobs, "job"),
    `${used}% full`,
    cost > 0 && dollars(cost),
  ];
  return (
    <>
      <button type="button" class="chip" onClick={() => openSheet(<ModelSheet session={session} />)}>
        <span class="unseen">Model: </span>
        {model.name || model.id}
      </button>
      <button type="button" class="chip facts" onClick={() => openSheet(<DetailsSheet session={session} />)}>
        <span class="unseen">Details: </span>
        {facts.filter(Boolean).join(" · ")}
      </button>
    </>
  );
}

export function ComposerBar({ session, onSend, onAttach }: Props) {
  const picker = useRef<HTMLInputElement>(null);
  const { draft, isWorking } = session;
  const hasDraft = draft.text.value.trim() !== "" || draft.pictures.value.length > 0;
  const picked = (input: HTMLInputElement) => {
    onAttach([...(input.files ?? [])]);
    input.value = "";
  };
  return (
    <div class={isWorking && hasDraft ? "composer-bar is-crowded" : "composer-bar"}>
      <input
        ref={picker}
        type="file"
        accept="image/*"
        multiple
        hidden
        onChange={(event) => picked(event.currentTarget)}
      />
      <IconButton icon="picture" label="Attach a picture" onClick={() => picker.current?.click()} />
      <Facts session={session} />
      <span class="spacer" />
      {(isWorking || session.shells.value.length > 0) && (
        <button
          type="button"
          class="round"
          aria-label="Stop"
          title="Stop (Esc)"
          // It takes the place of Send, so the second half of a double click would land on it.
          onClick={({ detail }) => detail < 2 && attempt(() => interrupt(session))}
        >
          <Icon name="stop" />
        </button>
      )}
      {isWorking && hasDraft && (
        <>
          <button
            type="button"
            class="button"
            title="Send once the agent is done (Alt+Enter)"
            onClick={() => onSend("followUp")}
          >
            Queue
          </button>
          <button
            type="button"
            class="button primary"
            title="Send with the next request (Enter)"
            onClick={() => onSend("steer")}
          >
            Steer
          </button>
        </>
      )}
      {!isWorking && (
        <button
          type="button"
          class="round primary"
          aria-label="Send"
          title="Send (Enter)"
          disabled={!hasDraft}
          onClick={() => onSend("steer")}
        >
          <Icon name="up" />
        </button>
      )}
    </div>
  );
}

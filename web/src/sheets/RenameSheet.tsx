import { useState } from "preact/hooks";
import { renameSession } from "../session/actions";
import { submitting, useAction } from "../ui/hooks";
import { closeSheet, Sheet } from "../ui/Sheet";
import { Problem } from "../ui/states";

export function RenameSheet({ id, name, onRenamed }: { id: string; name: string; onRenamed?(): void }) {
  const [typed, setTyped] = useState(name);
  const { isBusy, problem, run } = useAction();
  const rename = async () => {
    await renameSession(id, typed.trim());
    onRenamed?.();
    closeSheet();
  };
  return (
    <Sheet title="Rename the session">
      <form class="stack" onSubmit={submitting(() => run(rename))}>
        <input
          aria-label="Name"
          autofocus
          required
          autocomplete="off"
          value={typed}
          onFocus={(event) => event.currentTarget.select()}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
        <Problem text={problem} />
        <div class="answers">
          <button type="submit" class="button primary" disabled={isBusy}>
            Rename
          </button>
        </div>
      </form>
    </Sheet>
  );
}

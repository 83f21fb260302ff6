import type { Summary } from "../api/types";
import type { Sessions } from "../list/sessions";
import { stopSession } from "../session/actions";
import type { Session } from "../session/session";
import { titleOf } from "../text/format";
import { useAction } from "../ui/hooks";
import { MenuItem } from "../ui/MenuItem";
import { closeSheet, openSheet, Sheet } from "../ui/Sheet";
import { Problem } from "../ui/states";
import { DetailsSheet } from "./DetailsSheet";
import { RenameSheet } from "./RenameSheet";

export function SessionMenu({
  summary,
  sessions,
  session,
}: {
  summary: Summary;
  sessions: Sessions;
  session?: Session;
}) {
  const { isBusy, problem, run } = useAction();
  const { id, title, isLoaded } = summary;
  return (
    <Sheet title={titleOf(summary)}>
      <fieldset class="menu" disabled={isBusy}>
        <MenuItem
          label="Rename…"
          onClick={() => openSheet(<RenameSheet id={id} name={title} onRenamed={() => sessions.load()} />)}
        />
        {session && (
          <MenuItem
            label="Details"
            detail="Cost, context, sandbox and jobs"
            onClick={() => openSheet(<DetailsSheet session={session} />)}
          />
        )}
        {isLoaded && (
          <MenuItem
            label="Stop the session"
            detail="Ends its work and its jobs. The conversation is kept."
            onClick={() => run(() => stopSession(id).then(closeSheet))}
          />
        )}
      </fieldset>
      <Problem text={problem} />
    </Sheet>
  );
}

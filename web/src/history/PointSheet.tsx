import { go } from "../app/route";
import { branchOff } from "../session/actions";
import type { Session } from "../session/session";
import { useAction } from "../ui/hooks";
import { MenuItem } from "../ui/MenuItem";
import { openSheet, Sheet } from "../ui/Sheet";
import { Problem } from "../ui/states";
import { RewindSheet } from "./RewindSheet";
import type { Point } from "./tree";

export function PointSheet({ point, session }: { point: Point; session: Session }) {
  const { isBusy, problem, run } = useAction();
  const [isPrompt, entryId] = [point.speaker === "You", point.id];
  const navigate = async (summarize: boolean) => {
    const { text } = await session.command({ type: "navigate", entryId, summarize });
    if (text) session.draft.putBack(text, "");
    go(session.id);
  };
  return (
    <Sheet title={isPrompt ? "Go back to before this prompt" : "Go to this point"}>
      <blockquote class="quoted">{point.text}</blockquote>
      <fieldset class="menu" disabled={isBusy}>
        {isPrompt && point.isActive && (
          <MenuItem
            label="Rewind…"
            detail="Restore the files and the conversation. You see what changes first."
            onClick={() => openSheet(<RewindSheet session={session} point={point} />)}
          />
        )}
        <MenuItem
          label="Continue from here"
          detail="The files stay as they are, and the later messages stay in the tree."
          onClick={() => run(() => navigate(false))}
        />
        <MenuItem
          label="Continue with a summary"
          detail="The model also gets a summary of the branch that you leave."
          onClick={() => run(() => navigate(true))}
        />
        {isPrompt && (
          <MenuItem
            label="Fork"
            detail="Go on in a new session, and leave this one as it is."
            onClick={() => run(() => branchOff(session, { type: "fork", entryId }))}
          />
        )}
      </fieldset>
      {isBusy && (
        <p class="activity" role="status">
          <span class="spinner" /> Moving
        </p>
      )}
      <Problem text={problem} />
    </Sheet>
  );
}

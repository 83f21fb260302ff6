import { useState } from "preact/hooks";
import type { CommandOf, Rewound } from "../api/types";
import { go } from "../app/route";
import { toast } from "../app/toasts";
import type { Session } from "../session/session";
import { counted, revealed } from "../text/format";
import { Choices } from "../ui/Choices";
import { useAction, useLoaded } from "../ui/hooks";
import { closeSheet, Sheet } from "../ui/Sheet";
import { Loading, Problem } from "../ui/states";
import type { Point } from "./tree";

type Scope = NonNullable<CommandOf<"rewind">["scope"]>;

const SCOPES: [Scope, string][] = [
  ["both", "Both"],
  ["files", "Files"],
  ["conversation", "Conversation"],
];

function Plan({ plan: { files, coversFiles, movesConversation, commits = [] } }: { plan: Rewound }) {
  return (
    <>
      {files.length === 0 && <p>{coversFiles ? "There are no files to restore." : "The files stay as they are."}</p>}
      <ul class="rows">
        {files.map(({ path, action, reason, changedByUser }) => (
          <li key={path}>
            <span>
              <code>{revealed(path)}</code>
              {reason && <small>{reason}</small>}
              {changedByUser && (
                <small class="ansi-yellow">It was changed while no tool was running, perhaps by you.</small>
              )}
            </span>
            <span class="badge">{action}</span>
          </li>
        ))}
      </ul>
      {commits.length > 0 && (
        <p class="note warning">
          A rewind does not undo the {counted(commits.length, "commit")} made since:{"\n"}
          {commits.join("\n")}
        </p>
      )}
      <p>
        {movesConversation
          ? "The conversation moves too. Its later messages stay in the history."
          : "The conversation stays as it is."}
      </p>
    </>
  );
}

/** Shows what a rewind would do, and then does exactly that. With no point, it undoes the last rewind. */
export function RewindSheet({ session, point }: { session: Session; point?: Point }) {
  const [scope, setScope] = useState<Scope>("both");
  const { isBusy, problem, run } = useAction();
  const command: CommandOf<"rewind" | "undo_rewind"> = point
    ? { type: "rewind", entryId: point.id, scope }
    : { type: "undo_rewind" };
  const plan = useLoaded(() => session.command({ ...command, dryRun: true }), [scope]);

  const rewind = async (expected: Rewound) => {
    const { points } = await session.command({ type: "get_rewind_points" });
    // If the files have changed meanwhile, the user has to see the new plan.
    await session.command({ ...command, expected }).catch((error) => {
      plan.reload();
      throw error;
    });
    const prompt = points.find(({ entryId }) => entryId === point?.id);
    if (prompt && expected.movesConversation) session.draft.putBack(prompt.text, "");
    session.revision.value++;
    go(session.id);
    toast(point ? "Rewound. You can undo it in the history." : "The rewind is undone.");
  };
  const { data } = plan;
  return (
    <Sheet title={point ? "Rewind to before this prompt" : "Undo the last rewind"}>
      {point && <blockquote class="quoted">{point.text}</blockquote>}
      {point && <Choices<Scope> legend="What to restore" choices={SCOPES} value={scope} onChange={setScope} />}
      {data ? <Plan plan={data} /> : plan.isLoading && <Loading />}
      <Problem text={plan.problem ?? problem} />
      <div class="answers">
        <button type="button" class="button" onClick={closeSheet}>
          Cancel
        </button>
        <button
          type="button"
          class="button primary"
          disabled={!data || plan.isLoading || isBusy}
          onClick={() => data && run(() => rewind(data))}
        >
          {point ? "Rewind" : "Undo it"}
        </button>
      </div>
    </Sheet>
  );
}

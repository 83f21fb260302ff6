import { useState } from "preact/hooks";
import { go } from "../app/route";
import type { Session } from "../session/session";
import { counted, oneLine } from "../text/format";
import { useLoaded } from "../ui/hooks";
import { Empty, Failure, Loading } from "../ui/states";
import { commentsOf, promptOf } from "./comments";
import { FileChanges } from "./FileChanges";

/** Files after these begin folded, which keeps a huge change cheap. */
const UNFOLDED_FILES = 8;

async function loadChanges(session: Session, wanted: string) {
  const { points: all } = await session.command({ type: "get_rewind_points" });
  const points = all.filter(({ hasSnapshot }) => hasSnapshot);
  const since = points.find(({ entryId }) => entryId === wanted) ?? points[0];
  const files = since ? (await session.command({ type: "get_changes", entryId: since.entryId })).files : [];
  return { points, since, files, hasPrompts: all.length > 0 };
}

function SendBar({ session }: { session: Session }) {
  const comments = commentsOf(session.id);
  if (comments.value.length === 0) return null;
  const discard = () => {
    comments.value = [];
  };
  const send = () => {
    session.outbox.add({ ...promptOf(comments.value), streamingBehavior: "steer" });
    discard();
    go(session.id);
  };
  return (
    <div class="send-bar column">
      <button type="button" class="button" onClick={discard}>
        Discard
      </button>
      <button type="button" class="button primary" onClick={send}>
        Send {counted(comments.value.length, "comment")}
      </button>
    </div>
  );
}

export function Changes({ session }: { session: Session }) {
  const [wanted, setWanted] = useState("");
  const { isAttached } = session;
  const { data, problem, isLoading, reload } = useLoaded(
    () => (isAttached ? loadChanges(session, wanted) : undefined),
    [wanted, isAttached, session.revision.value],
  );
  if (problem) return <Failure title="The changes did not load" problem={problem} retry={reload} />;
  if (!data)
    return isAttached ? <Loading /> : <Empty icon="changes" title="The changes load once the session is back" />;
  const { points, since, files, hasPrompts } = data;
  return (
    <>
      <div class="scroller">
        <div class="column wide stack page">
          {since && (
            <div class="toolbar">
              <h2>{counted(files.length, "file")} changed</h2>
              <select
                aria-label="Changes since"
                value={since.entryId}
                onChange={(event) => setWanted(event.currentTarget.value)}
              >
                {points.map(({ entryId, text }, index) => (
                  <option key={entryId} value={entryId}>
                    {index === 0 ? "In the whole session" : `Since “${oneLine(text, 60)}”`}
                  </option>
                ))}
              </select>
              <button type="button" class="button" aria-busy={isLoading} onClick={reload}>
                Refresh
              </button>
            </div>
          )}
          {files.length === 0 && (
            <Empty icon="changes" title="No changes">
              <p>
                {hasPrompts && !since
                  ? "No copy of the files was saved for this session's prompts, so there is nothing to compare with."
                  : "Files that change in this session show up here, and you can comment on any line."}
              </p>
            </Empty>
          )}
          {files.map((file, index) => (
            <FileChanges key={file.path} file={file} session={session.id} isOpen={index < UNFOLDED_FILES} />
          ))}
          {files.length > 0 && <p class="muted center">Select a line to comment on it.</p>}
        </div>
      </div>
      <SendBar session={session} />
    </>
  );
}

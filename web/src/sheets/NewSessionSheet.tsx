import { useEffect, useRef, useState } from "preact/hooks";
import { http } from "../api/http";
import type { Folder } from "../api/types";
import { go, route } from "../app/route";
import { byProject, placeOf } from "../list/projects";
import type { Sessions } from "../list/sessions";
import { createSession } from "../session/actions";
import { submitting, useAction, useLoaded } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Sheet } from "../ui/Sheet";
import { Problem } from "../ui/states";

const MAX_RECENT = 6;
const TYPING_PAUSE_MS = 200;

function readFolder(path: string): Promise<Folder> {
  return http("GET", path ? `/folders?${new URLSearchParams({ path })}` : "/folders");
}

function Subfolders({ folder: { path, parent, folders }, onPick }: { folder: Folder; onPick(path: string): void }) {
  return (
    <>
      {parent && (
        <button type="button" onClick={() => onPick(parent)}>
          <Icon name="up" />
          Parent folder
        </button>
      )}
      {folders.map((name) => (
        <button key={name} type="button" onClick={() => onPick(`${path.replace(/\/$/, "")}/${name}`)}>
          <Icon name="folder" />
          {name}
        </button>
      ))}
    </>
  );
}

export function NewSessionSheet({ sessions }: { sessions: Sessions }) {
  const open = sessions.known.peek().get(route.peek().session ?? "");
  // Until the user names a folder, it is the open session's, or else the server's own.
  const [typed, setTyped] = useState(open && placeOf(open.workspace).folder);
  const [listed, setListed] = useState(typed);
  const [worktree, setWorktree] = useState<string | undefined>(undefined);
  /** The folder that the user has ticked, so that the tick never passes to another. */
  const [trusted, setTrusted] = useState("");
  const field = useRef<HTMLInputElement>(null);
  const { isBusy, problem, run, clear } = useAction();
  const { data: folder, problem: unreadable } = useLoaded(() => readFolder(listed ?? ""), [listed]);
  useEffect(() => {
    const timer = setTimeout(() => setListed(typed), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);

  // The end of a long path says the most.
  useEffect(() => {
    if (field.current && field.current !== document.activeElement) field.current.scrollLeft = field.current.scrollWidth;
  }, [folder]);

  const pick = (path: string) => {
    setTyped(path);
    setListed(path);
    clear();
  };
  const start = async () => {
    const { path, isRepository } = await readFolder(typed ?? "");
    // A `false` would be saved as a decision too.
    const trust = trusted === path || undefined;
    go(await createSession({ workspace: path, worktree: isRepository ? worktree?.trim() : undefined, trust }));
  };
  const recent = byProject(sessions.shown())
    .slice(0, MAX_RECENT)
    .map(([path]) => path);
  return (
    <Sheet title="New session">
      <form class="stack" onSubmit={submitting(() => run(start))}>
        {recent.length > 0 && (
          <div class="recent">
            {recent.map((path) => (
              <button
                key={path}
                type="button"
                class="button"
                title={path}
                aria-pressed={path === folder?.path}
                onClick={() => pick(path)}
              >
                {placeOf(path).name}
              </button>
            ))}
          </div>
        )}
        <label class="field">
          Folder
          <input
            ref={field}
            autocomplete="off"
            autocapitalize="none"
            spellcheck={false}
            value={typed ?? folder?.path ?? ""}
            onInput={(event) => setTyped(event.currentTarget.value)}
          />
        </label>
        <div class="folders">
          {folder ? <Subfolders folder={folder} onPick={pick} /> : <p class="muted">{unreadable}</p>}
        </div>
        {folder?.isRepository && (
          <label class="check">
            <input
              type="checkbox"
              checked={worktree !== undefined}
              onChange={(event) => setWorktree(event.currentTarget.checked ? "" : undefined)}
            />
            <span>
              Work in a worktree<small>A checkout and a branch of its own, which leave this folder as it is.</small>
            </span>
          </label>
        )}
        {folder?.isRepository && worktree !== undefined && (
          <input
            aria-label="Name of the worktree"
            placeholder="A name, such as fix-login"
            required
            autocomplete="off"
            autocapitalize="none"
            value={worktree}
            onInput={(event) => setWorktree(event.currentTarget.value)}
          />
        )}
        {folder?.needsTrust && (
          <label class="check">
            <input
              type="checkbox"
              checked={trusted === folder.path}
              onChange={(event) => setTrusted(event.currentTarget.checked ? folder.path : "")}
            />
            <span>
              Trust this project<small>Its own settings and plugins then load, and they can run code.</small>
            </span>
          </label>
        )}
        <Problem text={problem} />
        <div class="answers">
          <button type="submit" class="button primary" disabled={isBusy}>
            Start
          </button>
        </div>
      </form>
    </Sheet>
  );
}

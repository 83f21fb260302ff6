import type { ComponentChild } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { ChangedFile } from "../api/types";
import { Diff, DiffTally } from "../text/Diff";
import { revealed } from "../text/format";
import { type DiffLine, parsePatch } from "../text/patch";
import { Fold } from "../ui/Fold";
import { commentsOf, isOn } from "./comments";

const FOLDED_LINES = 200;

/** What is typed is kept at once, so that a reload loses nothing. */
function CommentEditor({ text, onChange, onDone }: { text: string; onChange(text: string): void; onDone(): void }) {
  const input = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => input.current?.focus(), []);
  const onKeyDown = ({ key, ctrlKey, metaKey }: KeyboardEvent) =>
    (key === "Escape" || (key === "Enter" && (ctrlKey || metaKey))) && onDone();
  const remove = () => {
    onChange("");
    onDone();
  };
  return (
    <div class="comment stack">
      <textarea
        ref={input}
        rows={2}
        aria-label="Comment"
        placeholder="What should change here?"
        defaultValue={text}
        onInput={(event) => onChange(event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      <div class="answers">
        <button type="button" class="button" onClick={remove}>
          Remove
        </button>
        <button type="button" class="button primary" onClick={onDone}>
          Done
        </button>
      </div>
    </div>
  );
}

/** A file's lines are one stop for Tab, and the arrows move among them. */
function moveFocus(event: KeyboardEvent, line: HTMLElement) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const lines = [...(line.closest(".diff")?.querySelectorAll<HTMLElement>(".diff-line") ?? [])];
  lines[lines.indexOf(line) + step]?.focus();
}

export function FileChanges({ file, session, isOpen }: { file: ChangedFile; session: string; isOpen: boolean }) {
  const { path, patch, status } = file;
  const lines = useMemo(() => parsePatch(patch ?? ""), [patch]);
  const comments = commentsOf(session);
  const own = comments.value.filter((comment) => comment.path === path);
  const [edited, setEdited] = useState<{ line: DiffLine; button: HTMLElement } | undefined>(undefined);

  const change = (line: DiffLine, text: string) => {
    const others = comments.value.filter((comment) => !isOn(comment, path, line));
    comments.value = text.trim() ? [...others, { path, line, text }] : others;
  };
  const finish = () => {
    edited?.button.focus();
    setEdited(undefined);
  };
  const row = (line: DiffLine, text: ComponentChild, index: number) => {
    const comment = own.find((it) => isOn(it, path, line));
    return (
      <div>
        <button
          type="button"
          class={`diff-line ${line.kind}`}
          title="Comment on this line"
          tabIndex={index === 0 ? 0 : -1}
          onClick={(event) => setEdited({ line, button: event.currentTarget })}
          onKeyDown={(event) => moveFocus(event, event.currentTarget)}
        >
          {text}
        </button>
        {edited?.line === line ? (
          <CommentEditor text={comment?.text ?? ""} onChange={(typed) => change(line, typed)} onDone={finish} />
        ) : (
          comment && <p class="comment">{comment.text}</p>
        )}
      </div>
    );
  };
  const head = (
    <>
      <span class="path">{revealed(path)}</span>
      {status !== "modified" && <span class="badge">{status}</span>}
      {file.changedByUser && (
        <span class="badge" title="It was changed while no tool was running">
          also by you
        </span>
      )}
      {lines.length > 0 && <DiffTally lines={lines} />}
    </>
  );
  return (
    <Fold class="call file" head={head} isOpen={isOpen}>
      {lines.length > 0 ? (
        <Diff lines={lines} path={path} folded={FOLDED_LINES} row={row} />
      ) : (
        <p class="output muted">
          {typeof patch === "string" ? "No lines differ." : "This file is not text, or is too large to show."}
        </p>
      )}
    </Fold>
  );
}

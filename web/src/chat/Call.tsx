import { useMemo } from "preact/hooks";
import { fieldsOf, stringOf } from "../api/json";
import type { ToolCall } from "../api/types";
import { subjectOf, textOf } from "../session/messages";
import type { Session } from "../session/session";
import type { CallState, Entry } from "../session/transcript";
import { DiffTally } from "../text/Diff";
import { duration, oneLine } from "../text/format";
import { parsePatch } from "../text/patch";
import { Fold } from "../ui/Fold";
import { Icon } from "../ui/Icon";
import { CallBody } from "./CallBody";
import { Pictures } from "./Pictures";
import { Output } from "./views";

/** What these tools give back is for the model, or shows elsewhere. */
const FOLDED_TOOLS = ["read", "grep", "find", "ls", "fetch", "web_search", "tool_search", "todo"];

function Mark({ state, isPending }: { state?: CallState; isPending: boolean }) {
  if (isPending) return <span class="spinner" role="img" aria-label="Running" />;
  const [icon, label] =
    !state || state.isRunning
      ? (["circle", "Not run"] as const)
      : state.isError
        ? (["close", "Failed"] as const)
        : (["check", "Done"] as const);
  return (
    <span class="mark" role="img" aria-label={label}>
      <Icon name={icon} />
    </span>
  );
}

export function Call({ call, entry, session }: { call: ToolCall; entry: Entry; session: Session }) {
  const state = entry.calls.value[call.id];
  const hasEnded = state?.isRunning === false;
  const transcript = session.transcript.peek();
  const isPending =
    !hasEnded && session.isWorking && [transcript.arriving.value, transcript.lastReply()].includes(entry);
  const patch = stringOf(fieldsOf(state?.output?.details).patch);
  const lines = useMemo(() => parsePatch(patch), [patch]);

  const workspace = `${session.status.peek()?.remote?.workspace ?? session.status.peek()?.workspace}/`;
  const subject = stringOf(fieldsOf(call.arguments)[subjectOf(call.arguments)]);
  const progress = call.name === "todo" && state?.output ? textOf(state.output.content) : "";
  const head = (
    <>
      <Mark state={state} isPending={isPending} />
      <strong>{call.name}</strong>
      <span class="subject">
        {oneLine(progress || (subject.startsWith(workspace) ? subject.slice(workspace.length) : subject))}
      </span>
      {lines.length > 0 && <DiffTally lines={lines} />}
      {(state?.durationMs ?? 0) >= 1000 && <span class="remark">{duration(state?.durationMs ?? 0)}</span>}
    </>
  );
  const hasPictures = state?.output?.content.some(({ type }) => type === "image");
  const isOpen = state !== undefined && Boolean(state.isError || hasPictures || !FOLDED_TOOLS.includes(call.name));
  return (
    <Fold class="call" head={head} isOpen={isOpen}>
      <CallBody call={call} state={state} lines={lines} />
      <Pictures content={state?.output?.content ?? []} />
    </Fold>
  );
}

/** A command that a user ran with `!`. */
export function ShellCall({ command, state, remark }: { command: string; state: CallState; remark?: string }) {
  const head = (
    <>
      <Mark state={state} isPending={state.isRunning} />
      <strong>!</strong>
      <span class="subject">{oneLine(command)}</span>
      <span class="remark">{remark}</span>
    </>
  );
  return (
    <Fold class="call" head={head} isOpen>
      <Output text={textOf(state.output?.content ?? [])} lines={24} isFromEnd />
    </Fold>
  );
}

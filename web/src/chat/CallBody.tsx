import { fieldsOf, listOf, stringOf } from "../api/json";
import type { ToolCall } from "../api/types";
import { linkTo } from "../app/route";
import { subjectOf, textOf } from "../session/messages";
import type { CallState } from "../session/transcript";
import { Diff } from "../text/Diff";
import { revealed } from "../text/format";
import { languageOf } from "../text/highlight";
import type { DiffLine } from "../text/patch";
import { Clipped } from "../ui/Clipped";
import { Todos } from "./Todos";
import { ClippedCode, Output, VIEW_LINES, viewOf } from "./views";

/** A longer subject may be cut off in the head, on a narrow screen or on any. */
const HEAD_CHARS = { narrow: 28, wide: 70 };
const OUTPUT_LINES = 8;
/** The arguments, by tool, that the output shows better. */
const SHOWN_AS_OUTPUT: Record<string, string> = { write: "content", edit: "edits", todo: "items" };

interface Props {
  call: ToolCall;
  state?: CallState;
  lines: DiffLine[];
}

function Arguments({ call, state }: Omit<Props, "lines">) {
  const subject = subjectOf(call.arguments);
  const hasSucceeded = state?.isRunning === false && !state.isError;
  const described = Object.entries(fieldsOf(call.arguments)).flatMap(([name, value]) => {
    const text = typeof value === "string" ? value : JSON.stringify(value);
    if (value === null || (hasSucceeded && SHOWN_AS_OUTPUT[call.name] === name)) return [];
    if (name !== subject) return [`${name}: ${text}`];
    return text.length > HEAD_CHARS.narrow || text.includes("\n") ? [text] : [];
  });
  const text = call.malformedArguments ?? described.join("\n");
  const fitsWideHead =
    text === fieldsOf(call.arguments)[subject] && text.length <= HEAD_CHARS.wide && !text.includes("\n");
  return (
    <Clipped text={text} lines={4}>
      {(shown) => <pre class={fitsWideHead ? "arguments if-narrow" : "arguments"}>{revealed(shown)}</pre>}
    </Clipped>
  );
}

function Result({ call, state, lines }: Props) {
  if (!state?.output) return null;
  const [args, text] = [fieldsOf(call.arguments), textOf(state.output.content)];
  const path = stringOf(args.path);
  const hasSucceeded = !state.isRunning && !state.isError;
  if (hasSucceeded && call.name === "todo") {
    return (
      <Todos
        items={listOf(args.items)
          .map(fieldsOf)
          .map((it) => ({ text: stringOf(it.text), status: stringOf(it.status) }))}
      />
    );
  }
  const view = viewOf(state.output.details);
  if (view) return view;
  if (hasSucceeded && lines.length > 0) return <Diff lines={lines} path={path} folded={VIEW_LINES} />;
  if (hasSucceeded && call.name === "write")
    return <ClippedCode text={stringOf(args.content)} language={languageOf(path)} lines={OUTPUT_LINES} />;
  if (hasSucceeded && call.name === "read")
    return <ClippedCode text={text} language={languageOf(path)} lines={VIEW_LINES} />;
  return <Output text={text} lines={OUTPUT_LINES} isFromEnd={call.name === "bash" || state.isRunning} />;
}

export function CallBody(props: Props) {
  const { call, state } = props;
  // A child that works, or that has a name and can be given more work, still holds its session.
  const isChildFree = call.name === "subagent" && state?.isRunning === false && !fieldsOf(call.arguments).name;
  const child = isChildFree ? stringOf(fieldsOf(state.output?.details).sessionId) : "";
  return (
    <>
      <Arguments call={call} state={state} />
      {state?.isRunning && state.remark && <pre class="arguments">{state.remark.split("\n", 1)}</pre>}
      <Result {...props} />
      {child && (
        <a class="more" href={linkTo(child)}>
          Open the child's session
        </a>
      )}
    </>
  );
}

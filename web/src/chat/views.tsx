// The ways in which a plugin can ask to have its result shown.

import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { fieldsOf, listOf, stringOf, stringsOf } from "../api/json";
import { Ansi } from "../text/Ansi";
import { Code } from "../text/Code";
import { Diff } from "../text/Diff";
import { plain } from "../text/format";
import { Markdown } from "../text/Markdown";
import { parsePatch } from "../text/patch";
import { Table } from "../text/tokens";
import { Clipped } from "../ui/Clipped";

export const VIEW_LINES = 24;
const MAX_TABLE_ROWS = 500;

export function Output(props: { text: string; lines: number; isFromEnd?: boolean }) {
  return (
    <Clipped {...props}>
      {(text) => (
        <pre class="output">
          <Ansi text={text} />
        </pre>
      )}
    </Clipped>
  );
}

export function ClippedCode({ text, language, lines }: { text: string; language: string; lines: number }) {
  return (
    <Clipped text={text} lines={lines}>
      {(shown) => <Code text={plain(shown)} language={language} />}
    </Clipped>
  );
}

function Patch({ patch, path }: { patch: string; path: string }) {
  const lines = useMemo(() => parsePatch(patch), [patch]);
  return (
    <>
      {path && <pre class="arguments">{path}</pre>}
      <Diff lines={lines} path={path} folded={VIEW_LINES} />
    </>
  );
}

function Cells({ columns, rows }: { columns: string[]; rows: unknown[] }) {
  return (
    <div class="markdown">
      <Table>
        <thead>
          <tr>
            {columns.map((name, index) => (
              <th key={index}>{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, MAX_TABLE_ROWS).map((row, index) => (
            <tr key={index}>
              {stringsOf(row).map((cell, column) => (
                <td key={column}>{cell}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </Table>
      {rows.length > MAX_TABLE_ROWS && <p class="muted">And {rows.length - MAX_TABLE_ROWS} more.</p>}
    </div>
  );
}

/** Returns the view in a result's details, if they have one that is known. */
export function viewOf(details: unknown): VNode | undefined {
  const view = fieldsOf(fieldsOf(details).view);
  switch (view.type) {
    case "diff":
      return <Patch patch={stringOf(view.patch)} path={stringOf(view.path)} />;
    case "code":
      return <ClippedCode text={stringOf(view.text)} language={stringOf(view.language)} lines={VIEW_LINES} />;
    case "lines":
      return <Output text={stringsOf(view.unfolded ?? view.folded).join("\n")} lines={VIEW_LINES} />;
    case "markdown":
      return (
        <Clipped text={stringOf(view.text)} lines={VIEW_LINES}>
          {(text) => <Markdown text={text} />}
        </Clipped>
      );
    case "table":
      return <Cells columns={stringsOf(view.columns)} rows={listOf(view.rows)} />;
    default:
      return undefined;
  }
}

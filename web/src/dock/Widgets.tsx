import type { UiRequestOf } from "../api/types";
import { Todos } from "../chat/Todos";
import type { Session } from "../session/session";
import { Ansi } from "../text/Ansi";
import { Fold } from "../ui/Fold";

const MAX_LINES = 10;
const TODO_STATUSES: Record<string, string> = { x: "done", ">": "doing" };

type Widget = UiRequestOf<"setWidget">;

/** The lines are the progress, and then items such as `[x] Read the code`. */
function TodoWidget({ lines: [progress, ...rest] }: { lines: string[] }) {
  const items = rest.map((line) => ({ text: line.slice(4), status: TODO_STATUSES[line.charAt(1)] ?? "open" }));
  const current = items.find(({ status }) => status === "doing") ?? items[0];
  return (
    <Fold
      class="widget"
      head={
        <>
          <strong>{progress}</strong>
          <span class="subject">{current?.text}</span>
        </>
      }
    >
      <Todos items={items} />
    </Fold>
  );
}

export function Widgets({ session, placement }: { session: Session; placement: Widget["widgetPlacement"] }) {
  const show = ({ plugin, widgetKey, widgetLines }: Widget) => {
    const [key, lines] = [`${plugin} ${widgetKey}`, widgetLines?.slice(0, MAX_LINES) ?? []];
    if (plugin === "todo") return <TodoWidget key={key} lines={lines} />;
    return (
      <Fold key={key} class="widget" isOpen head={<span class="badge">{plugin}</span>}>
        <pre class="output">
          <Ansi text={lines.join("\n")} />
        </pre>
      </Fold>
    );
  };
  return <>{session.plugins.widgets.value.filter((it) => it.widgetPlacement === placement).map(show)}</>;
}

export function Statuses({ session }: { session: Session }) {
  const statuses = session.plugins.statuses.value;
  if (statuses.length === 0) return null;
  return (
    <p class="statuses">
      {statuses.map(({ plugin, statusKey, statusText }) => (
        <span key={`${plugin} ${statusKey}`}>
          <span class="badge">{plugin}</span> <Ansi text={statusText ?? ""} />
        </span>
      ))}
    </p>
  );
}

import { Icon } from "../ui/Icon";

const LABELS: Record<string, string> = { done: "Done", doing: "In progress" };

export function Todos({ items }: { items: { text: string; status: string }[] }) {
  return (
    <ul class="todos">
      {items.map(({ text, status }, index) => (
        <li key={index} data-status={status}>
          <Icon name={status === "done" ? "check" : "circle"} />
          <span class="unseen">{LABELS[status] ?? "To do"}: </span>
          {text}
        </li>
      ))}
    </ul>
  );
}

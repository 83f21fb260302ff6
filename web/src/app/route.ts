import { signal } from "@preact/signals";
import { closeSheet } from "../ui/Sheet";

export type View = "chat" | "changes" | "history";

function current(): { session?: string; view: View } {
  const fields = new URLSearchParams(location.hash.slice(1));
  const view = fields.get("view");
  return {
    session: fields.get("session") || undefined,
    view: view === "changes" || view === "history" ? view : "chat",
  };
}

export const route = signal(current());

addEventListener("hashchange", () => {
  // A sheet belongs to the screen that it was opened on, and would keep the focus from the next.
  closeSheet();
  route.value = current();
});

export function linkTo(session: string, view: View = "chat"): string {
  return `#${new URLSearchParams(view === "chat" ? { session } : { session, view })}`;
}

export function go(session: string, view?: View) {
  closeSheet();
  location.hash = linkTo(session, view);
}

import { signal } from "@preact/signals";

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
  route.value = current();
});

export function linkTo(session: string, view: View = "chat"): string {
  return `#${new URLSearchParams(view === "chat" ? { session } : { session, view })}`;
}

export function go(session: string, view?: View) {
  location.hash = linkTo(session, view);
}

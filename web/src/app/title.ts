import { useEffect } from "preact/hooks";
import type { Sessions } from "../list/sessions";

export function countAsking(sessions: Sessions): number {
  return [...sessions.known.value.values()].filter(({ state }) => state === "asking").length;
}

/** Names the tab. The count of the sessions that wait for an answer comes first, where a narrow tab shows it. */
export function useTitle(sessions: Sessions, title: string) {
  const asking = countAsking(sessions);
  useEffect(() => {
    document.title = `${asking > 0 ? `(${asking}) ` : ""}${title && `${title} · `}pinion`;
    return () => {
      document.title = "pinion";
    };
  }, [asking, title]);
}

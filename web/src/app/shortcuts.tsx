import { useEffect } from "preact/hooks";
import type { Sessions } from "../list/sessions";
import { NewSessionSheet } from "../sheets/NewSessionSheet";
import { openSheet } from "../ui/Sheet";

/** Handles the keys that work everywhere. */
export function useShortcuts(sessions: Sessions) {
  useEffect(() => {
    const handle = (event: KeyboardEvent) => {
      if (!(event.ctrlKey || event.metaKey) || event.defaultPrevented || document.querySelector("dialog")) return;
      const key = event.key.toLowerCase();
      if (key === "k" && !event.shiftKey) document.getElementById("search")?.focus();
      else if (key === "o" && event.shiftKey) openSheet(<NewSessionSheet sessions={sessions} />);
      else return;
      event.preventDefault();
    };
    addEventListener("keydown", handle);
    return () => removeEventListener("keydown", handle);
  }, [sessions]);
}

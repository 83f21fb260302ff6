import { useMemo } from "preact/hooks";
import { BUILTINS } from "../session/commands";
import type { Session } from "../session/session";
import { useLoaded } from "../ui/hooks";

const MAX_SUGGESTIONS = 30;

export interface Suggestion {
  label: string;
  detail?: string;
  /** What takes the place of the word before the cursor. */
  text: string;
}

/** Returns the items whose name has what was typed. Those where it begins the last part come first. */
function best<Item>(items: Item[], typed: string, nameOf: (item: Item) => string): Item[] {
  const wanted = typed.toLowerCase();
  const rank = (item: Item) => {
    const name = nameOf(item).toLowerCase();
    if (name === wanted) return 0;
    return name.startsWith(wanted, name.lastIndexOf("/", name.length - 2) + 1) ? 1 : 2;
  };
  const found = items.filter((item) => nameOf(item).toLowerCase().includes(wanted));
  return found
    .map((item) => [rank(item), item] as const)
    .sort((a, b) => a[0] - b[0])
    .slice(0, MAX_SUGGESTIONS)
    .map(([, item]) => item);
}

function pathSuggestion(path: string): Suggestion {
  if (/\s/.test(path)) return { label: path, text: `@"${path}" ` };
  return { label: path, text: `@${path}${path.endsWith("/") ? "" : " "}` };
}

/** Suggests commands and files for the text before the cursor. `word` is the part that a suggestion replaces. */
export function useCompletion(session: Session, before: string): { word: string; suggestions: Suggestion[] } {
  const word = /^\/[^\s/]*$/.exec(before)?.[0] ?? /(?<=^|\s)@\S*$/.exec(before)?.[0] ?? "";
  const [isPath, typed] = [word.startsWith("@"), word.slice(1)];
  // The workspace's files are fetched once for each `@`. A path outside it is completed folder by folder.
  const outside = isPath && /^(~|\/|\.\.?\/)/.test(typed) ? typed : undefined;
  const { data } = useLoaded(() => {
    if (!isPath || !session.isAttached) return undefined;
    return session.command(outside ? { type: "complete_path", typed: outside } : { type: "get_paths" });
  }, [isPath, outside]);
  const offered = session.offers.value?.commands;
  const suggestions = useMemo(() => {
    if (isPath)
      return best(data?.paths ?? [], typed, (path) => path)
        .filter((path) => path !== typed || !path.endsWith("/"))
        .map(pathSuggestion);
    if (!word) return [];
    return best([...BUILTINS, ...(offered ?? [])], typed, ({ name }) => name).map((it) => ({
      label: `/${it.name} ${it.argumentHint ?? ""}`.trim(),
      detail: it.description,
      text: `/${it.name} `,
    }));
  }, [word, typed, isPath, data, offered]);
  return { word, suggestions };
}

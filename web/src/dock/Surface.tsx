import { useEffect, useRef } from "preact/hooks";
import type { CommandOf } from "../api/types";
import { attempt } from "../app/toasts";
import type { Session } from "../session/session";
import { Ansi } from "../text/Ansi";

type Input = CommandOf<"send_to_surface">["input"];

const ROWS = 16;
/** The width of a monospaced character, as a share of the font's size. */
const CELL_WIDTH = 0.61;

const BUTTONS = [
  ["up", "↑"],
  ["down", "↓"],
  ["left", "←"],
  ["right", "→"],
  ["enter", "Enter"],
  ["escape", "Esc"],
  ["tab", "Tab"],
  ["backspace", "⌫"],
  ["ctrl+x", "Ctrl+X"],
] as const;

export function sendToSurface(session: Session, surfaceId: string, input: Input) {
  return attempt(() => session.command({ type: "send_to_surface", surfaceId, input }));
}

function nameOf(key: string): string {
  return key === " " ? "space" : key.replace("Arrow", "").toLowerCase();
}

/** Returns a key as `keybindings.json` spells it, unless it types text or the browser needs it. */
function commandKey({ key, ctrlKey, altKey, shiftKey, metaKey, isComposing }: KeyboardEvent): string | undefined {
  const isBrowsers = metaKey || isComposing || (ctrlKey && key === "v");
  const isText = [...key].length === 1 && ctrlKey === altKey;
  if (isBrowsers || isText || /^(Tab|Shift|Control|Alt|AltGraph|CapsLock|Dead|Unidentified|Process)$/.test(key))
    return undefined;
  return [ctrlKey && "ctrl", altKey && "alt", shiftKey && "shift", nameOf(key)].filter(Boolean).join("+");
}

/** A plugin's own view: its lines, and the keys that it takes. */
export function Surface({ id, session }: { id: string; session: Session }) {
  const screen = useRef<HTMLPreElement>(null);
  const send = (input: Input) => sendToSurface(session, id, input);
  const { isAttached } = session;

  useEffect(() => {
    const element = screen.current;
    if (!element || !isAttached) return;
    let told = 0;
    const observer = new ResizeObserver(([entry]) => {
      const cell = Number.parseFloat(getComputedStyle(element).fontSize) * CELL_WIDTH;
      const columns = Math.floor((entry?.contentRect.width ?? 0) / cell);
      if (columns > 0 && columns !== told) void sendToSurface(session, id, { kind: "resized", columns, rows: ROWS });
      told = columns;
    });
    observer.observe(element);
    return () => observer.disconnect();
  }, [id, session, isAttached]);

  const onKeyDown = (event: KeyboardEvent) => {
    const name = commandKey(event);
    if (!name) return;
    event.preventDefault();
    void send(name === "ctrl+c" ? { kind: "closed" } : { kind: "key", name });
  };
  // A phone's keyboard does not say which key was pressed, only what it typed.
  const takeText = (input: HTMLInputElement) => {
    const text = input.value;
    input.value = "";
    if (text)
      void send(
        [...text].length > 1
          ? { kind: "paste", text }
          : { kind: "key", name: text === text.toLowerCase() ? nameOf(text) : `shift+${nameOf(text)}`, text },
      );
  };
  return (
    <>
      <pre ref={screen} class="output surface" aria-live="polite">
        <Ansi text={session.plugins.surfaces.value[id]?.join("\n") ?? ""} />
      </pre>
      <input
        data-first
        aria-label="Keys for this view"
        placeholder="Keys typed here go to the view"
        autocomplete="off"
        autocapitalize="none"
        onKeyDown={onKeyDown}
        onInput={(event) => event.isComposing || takeText(event.currentTarget)}
        onCompositionEnd={(event) => takeText(event.currentTarget)}
      />
      <div class="keys">
        {BUTTONS.map(([name, label]) => (
          <button
            key={name}
            type="button"
            class="button"
            aria-label={label.length === 1 ? name : undefined}
            onClick={() => send({ kind: "key", name })}
          >
            {label}
          </button>
        ))}
      </div>
    </>
  );
}

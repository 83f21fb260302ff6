import { type Signal, signal } from "@preact/signals";

const PREFIX = "pinion:";

function read<Value>(name: string, initial: Value): Value {
  try {
    return JSON.parse(localStorage.getItem(PREFIX + name) ?? "null") ?? initial;
  } catch {
    return initial;
  }
}

function write(name: string, value: unknown, initial: unknown) {
  try {
    const json = JSON.stringify(value);
    if (json === JSON.stringify(initial)) localStorage.removeItem(PREFIX + name);
    else localStorage.setItem(PREFIX + name, json);
  } catch {
    // The storage is full or forbidden. The value still lasts as long as the page.
  }
}

const signals = new Map<string, { value: Signal<unknown>; initial: unknown }>();
let isFromOtherTab = false;

/** Returns the one signal of this name. It outlasts a reload, and all tabs share it. */
export function stored<Value>(name: string, initial: Value): Signal<Value> {
  const known = signals.get(name);
  if (known) return known.value as Signal<Value>;
  const value = signal(read(name, initial));
  let saved = value.peek();
  value.subscribe((next) => {
    if (next !== saved && !isFromOtherTab) write(name, next, initial);
    saved = next;
  });
  signals.set(name, { value, initial });
  return value;
}

/** Forgets the sign-in, the drafts and the settings. */
export function forgetAll() {
  for (const { value, initial } of signals.values()) value.value = initial;
  for (const name of Object.keys(localStorage)) if (name.startsWith(PREFIX)) localStorage.removeItem(name);
}

addEventListener("storage", ({ key }) => {
  const name = key?.slice(PREFIX.length) ?? "";
  const known = signals.get(name);
  if (!known) return;
  isFromOtherTab = true;
  known.value.value = read(name, known.initial);
  isFromOtherTab = false;
});

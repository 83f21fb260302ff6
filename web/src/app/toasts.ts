import { signal } from "@preact/signals";

const SHOWN_MS = 6000;
const MAX_TOASTS = 2;

interface Toast {
  text: string;
  isError?: boolean;
  link?: string;
}

export const toasts = signal<Toast[]>([]);

export function dismiss(toast: Toast) {
  toasts.value = toasts.peek().filter((other) => other !== toast);
}

export function toast(text: string, options: Omit<Toast, "text"> = {}) {
  const added = { text, ...options };
  toasts.value = [...toasts.peek().filter((other) => other.text !== text), added].slice(-MAX_TOASTS);
  setTimeout(() => dismiss(added), added.isError ? SHOWN_MS * 2 : SHOWN_MS);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Does the work, and tells the user if it fails. What the user has aborted is no failure. */
export async function attempt(work: () => unknown) {
  try {
    await work();
  } catch (error) {
    if (!(error instanceof Error && error.cause === "aborted")) toast(messageOf(error), { isError: true });
  }
}

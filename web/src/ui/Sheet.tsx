import { signal } from "@preact/signals";
import type { ComponentChild, ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { IconButton } from "./Icon";

const sheet = signal<ComponentChild>(null);

export function openSheet(content: ComponentChild) {
  sheet.value = content;
}

export function closeSheet() {
  // Closing it first lets the browser give the focus back.
  document.querySelector("dialog")?.close();
  sheet.value = null;
}

export function OpenSheet() {
  return <>{sheet.value}</>;
}

/** A modal dialog, which on a phone rises from the bottom, where the thumb is. */
export function Sheet({ title, children }: { title: string; children: ComponentChildren }) {
  const [dialog, id] = [useRef<HTMLDialogElement>(null), useId()];
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    element?.addEventListener("cancel", closeSheet);
    // Only the backdrop is not covered by a child.
    element?.addEventListener("mousedown", (event) => event.target === element && closeSheet());
    return () => element?.close();
  }, [dialog]);
  return (
    <dialog ref={dialog} class="sheet" aria-labelledby={id}>
      <div class="sheet-head">
        <h2 id={id}>{title}</h2>
        <IconButton icon="close" label="Close" onClick={closeSheet} />
      </div>
      <div class="sheet-body">{children}</div>
    </dialog>
  );
}

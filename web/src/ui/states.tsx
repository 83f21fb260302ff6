// What shows in place of content.

import type { ComponentChildren } from "preact";
import { Icon, type IconName } from "./Icon";

/** The server puts commands and names in backticks. */
function withCode(sentence: string) {
  return sentence.split("`").map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
}

export function Empty({ icon, title, children }: { icon: IconName; title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Failure({ title, problem, retry }: { title: string; problem: string; retry(): void }) {
  return (
    <Empty icon="alert" title={title}>
      <p role="alert">{withCode(problem)}</p>
      <button type="button" class="button" onClick={() => retry()}>
        Try again
      </button>
    </Empty>
  );
}

export function Loading() {
  return (
    <div class="empty" role="status" aria-label="Loading">
      <span class="spinner" />
    </div>
  );
}

export function Problem({ text }: { text?: string }) {
  return text ? (
    <p class="problem" role="alert">
      {withCode(text)}
    </p>
  ) : null;
}

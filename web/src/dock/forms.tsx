// The answers to each kind of dialog.

import { useState } from "preact/hooks";
import type { Lifetime, UiRequestOf } from "../api/types";
import type { DialogAnswer } from "../session/session";
import { plain, revealed } from "../text/format";
import { submitting } from "../ui/hooks";

const MAX_PLAIN_OPTIONS = 10;
const LIFETIMES: [Lifetime, string][] = [
  ["once", "Allow once"],
  ["session", "Allow for this session"],
  ["project", "Always allow in this project"],
];
/** The server's text ends so for clients that offer no choice of lifetime. */
const PLAIN_YES = / Applies to the whole session\.$/;

interface Props<Method> {
  question: UiRequestOf<Method>;
  isRead: boolean;
  answer(given: DialogAnswer): void;
}

export function Confirm({ question, isRead, answer }: Props<"confirm">) {
  const isHost = question.plugin === "pinion";
  const sandbox = isHost ? question.sandbox : undefined;
  // The agent can change what a command runs, so leaving the sandbox is never remembered.
  const lifetimes = sandbox?.kind === "unconfined" ? LIFETIMES.slice(0, 1) : LIFETIMES;
  const yeses: [Lifetime | undefined, string][] = sandbox ? lifetimes : [[undefined, isHost ? "Yes, allow it" : "Yes"]];
  const message = revealed(isHost ? question.message : plain(question.message));
  return (
    <>
      {message && (
        <p class={sandbox ? "said subject-of-request" : "said"}>{sandbox ? message.replace(PLAIN_YES, "") : message}</p>
      )}
      <div class="answers">
        <button type="button" class="button" disabled={!isRead} onClick={() => answer({ confirmed: false })}>
          No
        </button>
        {yeses.map(([lifetime, label], index) => (
          <button
            key={label}
            type="button"
            class={index === 0 ? "button primary" : "button"}
            disabled={!isRead}
            onClick={() => answer({ confirmed: true, lifetime })}
          >
            {label}
          </button>
        ))}
      </div>
    </>
  );
}

export function Select({ question: { options }, isRead, answer }: Props<"select">) {
  const [filter, setFilter] = useState("");
  const shown = options.filter((option) => option.toLowerCase().includes(filter.toLowerCase()));
  return (
    <>
      {options.length > MAX_PLAIN_OPTIONS && (
        <input
          type="search"
          data-first
          aria-label="Filter"
          placeholder="Filter"
          value={filter}
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
      )}
      <div class="options">
        {shown.map((value, index) => (
          <button key={index} type="button" class="button" disabled={!isRead} onClick={() => answer({ value })}>
            {plain(value)}
          </button>
        ))}
      </div>
    </>
  );
}

export function TextForm({ question, isRead, answer }: Props<"input" | "editor">) {
  const [value, setValue] = useState(question.method === "editor" ? question.prefill : "");
  const shared = { value, "aria-labelledby": "question", "data-first": true };
  return (
    <form class="stack" onSubmit={submitting(() => answer({ value }))}>
      {question.method === "editor" ? (
        <textarea {...shared} rows={6} onInput={(event) => setValue(event.currentTarget.value)} />
      ) : (
        <input
          {...shared}
          placeholder={question.placeholder}
          autocomplete="off"
          onInput={(event) => setValue(event.currentTarget.value)}
        />
      )}
      <div class="answers">
        <button type="submit" class="button primary" disabled={!isRead}>
          Answer
        </button>
      </div>
    </form>
  );
}

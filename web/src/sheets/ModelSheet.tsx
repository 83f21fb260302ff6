import { useState } from "preact/hooks";
import type { Session } from "../session/session";
import { compact } from "../text/format";
import { Choices } from "../ui/Choices";
import { isTouch, useAction, useLoaded } from "../ui/hooks";
import { MenuItem } from "../ui/MenuItem";
import { closeSheet, Sheet } from "../ui/Sheet";
import { Loading, Problem } from "../ui/states";

const MAX_SHOWN = 100;

export function ModelSheet({ session }: { session: Session }) {
  const [filter, setFilter] = useState("");
  const { problem, run } = useAction();
  const status = session.status.value;
  const available = useLoaded(() => session.command({ type: "get_available_models" }), []);
  const levels = useLoaded(() => session.command({ type: "get_available_thinking_levels" }), []).data?.levels ?? [];

  const words = filter.toLowerCase().split(/\s+/);
  const isCurrent = (model: { id: string; provider: string }) =>
    model.id === status?.model.id && model.provider === status.model.provider;
  const found = available.data?.models
    .filter(({ provider, id, name }) => words.every((word) => `${provider}/${id} ${name}`.toLowerCase().includes(word)))
    .sort((a, b) => Number(isCurrent(b)) - Number(isCurrent(a)));
  return (
    <Sheet title="Model">
      {status && levels.length > 1 && (
        <Choices
          legend="Thinking"
          choices={levels.map((level) => [level, level])}
          value={status.thinkingLevel}
          onChange={(level) => run(() => session.command({ type: "set_thinking_level", level }))}
        />
      )}
      <input
        type="search"
        aria-label="Search models"
        placeholder="Search models"
        autofocus={!isTouch}
        value={filter}
        onInput={(event) => setFilter(event.currentTarget.value)}
      />
      <Problem text={available.problem ?? problem} />
      {available.isLoading && <Loading />}
      {found?.length === 0 && <p class="muted">No model of a provider that is set up has these words.</p>}
      <div class="menu">
        {found?.slice(0, MAX_SHOWN).map((model) => (
          <MenuItem
            key={`${model.provider}/${model.id}`}
            label={model.name || model.id}
            detail={`${model.provider}/${model.id} · ${compact(model.contextWindow)} tokens`}
            isCurrent={isCurrent(model)}
            onClick={() =>
              run(() =>
                session.command({ type: "set_model", provider: model.provider, modelId: model.id }).then(closeSheet),
              )
            }
          />
        ))}
      </div>
      {found && found.length > MAX_SHOWN && <p class="muted">Search to find the other {found.length - MAX_SHOWN}.</p>}
    </Sheet>
  );
}

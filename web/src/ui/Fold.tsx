import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Icon } from "./Icon";

interface Props {
  class: string;
  head: ComponentChildren;
  /** Holds until the user folds or unfolds it. */
  isOpen?: boolean;
  children: ComponentChildren;
}

/** A head that unfolds. What is folded is not drawn at all. */
export function Fold({ class: name, head, isOpen: byDefault = false, children }: Props) {
  const [chosen, setChosen] = useState<boolean | undefined>(undefined);
  const isOpen = chosen ?? byDefault;
  return (
    <div class={`fold ${name}`}>
      <button type="button" class="fold-head" aria-expanded={isOpen} onClick={() => setChosen(!isOpen)}>
        {head}
        <Icon name="next" />
      </button>
      {isOpen && <div class="fold-body">{children}</div>}
    </div>
  );
}

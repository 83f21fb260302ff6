import { useEffect } from "preact/hooks";
import type { Suggestion } from "./completion";

interface Props {
  suggestions: Suggestion[];
  selected: number;
  onPick(suggestion: Suggestion): void;
}

export function Suggestions({ suggestions, selected, onPick }: Props) {
  useEffect(() => {
    document.getElementById(`suggestion-${selected}`)?.scrollIntoView({ block: "nearest" });
  }, [selected]);
  return (
    <div id="suggestions" class="suggestions" role="listbox" aria-label="Suggestions" tabIndex={0}>
      {suggestions.map((suggestion, index) => (
        <button
          key={suggestion.label}
          id={`suggestion-${index}`}
          type="button"
          role="option"
          tabIndex={-1}
          aria-selected={index === selected}
          // The editor keeps the focus, and a phone its keyboard.
          onMouseDown={(event) => event.preventDefault()}
          onClick={() => onPick(suggestion)}
        >
          <code>{suggestion.label}</code>
          <span class="subject">{suggestion.detail}</span>
        </button>
      ))}
    </div>
  );
}

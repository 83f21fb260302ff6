import { useId } from "preact/hooks";

interface Props<Value> {
  legend: string;
  choices: [value: Value, label: string][];
  value: Value;
  onChange(value: Value): void;
}

/** A few radio buttons side by side. */
export function Choices<Value extends string>({ legend, choices, value, onChange }: Props<Value>) {
  const name = useId();
  return (
    <fieldset class="choices">
      <legend>{legend}</legend>
      <div>
        {choices.map(([choice, label]) => (
          <label key={choice}>
            <input type="radio" name={name} checked={choice === value} onChange={() => onChange(choice)} />
            {label}
          </label>
        ))}
      </div>
    </fieldset>
  );
}

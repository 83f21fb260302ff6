import { Fragment } from "preact";
import { Sheet } from "../ui/Sheet";

const KEYS = [
  ["Enter", "Send, or steer a run"],
  ["Alt+Enter", "Queue for when the run is done"],
  ["Shift+Enter", "New line"],
  ["Esc", "Stop the run, or dismiss a dialog"],
  ["/", "Commands"],
  ["@", "Files"],
  ["!", "Run a shell command. With !! the model does not see it"],
  ["Home, End", "In the conversation, go to its start or its end"],
  ["↑ ↓, Enter", "In the changes, choose a line and comment on it"],
  ["Ctrl+K", "Search the sessions"],
  ["Ctrl+Shift+O", "Start a session"],
];

export function HelpSheet() {
  return (
    <Sheet title="Keys">
      <dl class="pairs">
        {KEYS.map(([key, purpose]) => (
          <Fragment key={key}>
            <dt>
              <kbd>{key}</kbd>
            </dt>
            <dd>{purpose}</dd>
          </Fragment>
        ))}
      </dl>
    </Sheet>
  );
}

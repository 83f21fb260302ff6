import { http } from "../api/http";
import type { Devices } from "../api/types";
import { canNotify, isNotifying, setNotifying } from "../app/notifications";
import { forgetAll } from "../app/storage";
import { theme } from "../app/theme";
import { ago } from "../text/format";
import { Choices } from "../ui/Choices";
import { useAction, useLoaded } from "../ui/hooks";
import { openSheet, Sheet } from "../ui/Sheet";
import { Problem } from "../ui/states";
import { HelpSheet } from "./HelpSheet";

const THEMES: [typeof theme.value, string][] = [
  ["system", "System"],
  ["light", "Light"],
  ["dark", "Dark"],
];

export function SettingsSheet() {
  const { problem, run } = useAction();
  const devices = useLoaded(() => http<Devices>("GET", "/devices"), []);
  const revoke = async (id: string, isCurrent: boolean) => {
    await http("DELETE", `/devices/${encodeURIComponent(id)}`);
    if (isCurrent) forgetAll();
    else devices.reload();
  };
  const setTheme = (chosen: typeof theme.value) => {
    theme.value = chosen;
  };
  return (
    <Sheet title="Settings">
      <Choices legend="Theme" choices={THEMES} value={theme.value} onChange={setTheme} />
      <label class="check">
        <input
          type="checkbox"
          disabled={!canNotify}
          checked={isNotifying()}
          onChange={({ currentTarget: { checked } }) => run(() => setNotifying(checked))}
        />
        <span>
          Notify me when a run ends or asks
          <small>
            {canNotify
              ? "It works while this page is open, also in the background."
              : "This browser cannot. On an iPhone, add the page to the home screen first."}
          </small>
        </span>
      </label>
      <h3>Devices that are signed in</h3>
      <ul class="rows">
        {devices.data?.devices.map(({ id, name, lastSeen, isCurrent }) => (
          <li key={id}>
            <span>
              {name}
              <small>{isCurrent ? "This device" : `Last seen ${ago(lastSeen)}`}</small>
            </span>
            <button type="button" class="button" onClick={() => run(() => revoke(id, isCurrent))}>
              {isCurrent ? "Sign out" : "Revoke"}
            </button>
          </li>
        ))}
      </ul>
      <Problem text={devices.problem ?? problem} />
      <button type="button" class="link" onClick={() => openSheet(<HelpSheet />)}>
        Show the keys
      </button>
    </Sheet>
  );
}

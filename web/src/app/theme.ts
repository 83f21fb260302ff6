import { effect, signal } from "@preact/signals";
import { stored } from "./storage";

export const theme = stored<"system" | "light" | "dark">("theme", "system");
/** The theme that a plugin of the open session has chosen. The user's own choice comes first. */
export const pluginTheme = signal("");

effect(() => {
  document.documentElement.dataset.theme = theme.value === "system" ? pluginTheme.value : theme.value;
});

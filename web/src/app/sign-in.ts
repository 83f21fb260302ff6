import { signal } from "@preact/signals";
import { deviceKey, http } from "../api/http";
import type { Login } from "../api/types";
import { messageOf } from "./toasts";

const BROWSERS = {
  Edg: "Edge",
  OPR: "Opera",
  Firefox: "Firefox",
  FxiOS: "Firefox",
  CriOS: "Chrome",
  Chrome: "Chrome",
  Safari: "Safari",
};
const SYSTEMS = {
  Android: "Android",
  iPhone: "iPhone",
  iPad: "iPad",
  Windows: "Windows",
  Mac: "macOS",
  CrOS: "ChromeOS",
  Linux: "Linux",
};

export const isSigningIn = signal(false);
export const signInProblem = signal("");

function deviceName(): string {
  const find = (names: object) => Object.entries(names).find(([mark]) => navigator.userAgent.includes(mark))?.[1];
  return `${find(BROWSERS) ?? "A browser"} on ${find(SYSTEMS) ?? "an unknown system"}`;
}

export async function signIn(code: string) {
  isSigningIn.value = true;
  try {
    deviceKey.value = (await http<Login>("POST", "/login", { code, name: deviceName() })).key;
    signInProblem.value = "";
  } catch (error) {
    // A browser that is signed in already just goes on.
    signInProblem.value = deviceKey.peek() ? "" : messageOf(error);
  }
  isSigningIn.value = false;
}

/** Signs in with the code in the address, if it has one, and takes that out of the history. */
export function signInFromAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const code = fields.get("code");
  if (!code) return;
  fields.delete("code");
  history.replaceState(null, "", fields.size > 0 ? `#${fields}` : location.pathname);
  void signIn(code);
}

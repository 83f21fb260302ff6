import type { Summary } from "../api/types";
import { oneLine, titleOf } from "../text/format";
import { go, linkTo, route } from "./route";
import { stored } from "./storage";
import { toast } from "./toasts";

const NEWS = { asking: "Waits for your answer", idle: "Finished", failed: "Failed", stopped: "Stopped" };

const isWanted = stored("notifications", false);
export const canNotify = "Notification" in window && "serviceWorker" in navigator;

export function isNotifying(): boolean {
  return isWanted.value && canNotify && Notification.permission === "granted";
}

export async function setNotifying(isOn: boolean) {
  if (isOn && (await Notification.requestPermission()) !== "granted") {
    throw new Error("The browser blocks notifications from this page. Allow them in its site settings.");
  }
  if (isOn) await navigator.serviceWorker.register("/worker.js");
  isWanted.value = isOn;
}

/** Calls the user to a session, unless they are looking at it. */
export function notify(session: string, title: string, body: string) {
  const isLooking = !document.hidden && document.hasFocus();
  // With no session open, the list is on the screen and says it already.
  if ((route.peek().session ?? session) !== session)
    toast(`${body} · ${oneLine(title, 60)}`, { link: linkTo(session) });
  if (isLooking || !isNotifying()) return;
  // Without `renotify`, one that replaces an earlier one of its session would be silent.
  const options = { body, tag: session, icon: "/icon.svg", renotify: true };
  void navigator.serviceWorker.ready.then((worker) => worker.showNotification(title, options));
}

export function notifyOfChange(before: Summary | undefined, now: Summary) {
  if (!before || before.state === now.state || now.state === "running") return;
  if (now.state === "asking" || before.state === "running" || before.state === "asking") {
    notify(now.id, titleOf(now), NEWS[now.state]);
  }
}

if (canNotify) navigator.serviceWorker.onmessage = (event) => go(String(event.data));

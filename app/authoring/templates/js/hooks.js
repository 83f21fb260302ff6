// Hooks. They hear the events that `plugin.json` lists.

import { reported } from "./errors.js";

/** @type {typeof import("pinion:plugin/hooks@1.0.0").handle} */
async function handle(event) {
  if (event.tag === "tool-call") {
    const { path } = JSON.parse(event.val.arguments);
    if (typeof path === "string" && path.endsWith(".env")) {
      return { tag: "block", val: `${path} contains secrets.` };
    }
  }
  return { tag: "pass" };
}

export const hooks = { handle: reported(handle) };

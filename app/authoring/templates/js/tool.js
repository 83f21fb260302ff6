// A tool. `plugin.json` describes it to the model.

import { reported } from "./errors.js";

/** @type {typeof import("pinion:plugin/tool@1.0.0").run} */
async function run(call) {
  // The arguments already fit the schema in `plugin.json`.
  const { name } = JSON.parse(call.arguments);
  return { content: [{ tag: "text", val: `Hello, ${name}!` }], isError: false };
}

export const tool = { run: reported(run) };

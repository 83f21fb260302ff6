// A provider. This one answers by itself; a real one sends `request` through `endpoint`.

import { reported } from "./errors.js";

/** @type {typeof import("pinion:plugin/provider@1.0.0").complete} */
async function complete(request, _endpoint, reply) {
  const last = request.messages.at(-1);
  const content = last?.tag === "user" ? last.val.content : [];
  const said = content.flatMap((part) => (part.tag === "text" ? part.val : [])).join("\n");
  await reply.emit([
    { tag: "start", val: { tag: "text", val: { text: "" } } },
    { tag: "delta", val: [0, `You said: ${said}`] },
  ]);
  return { stopReason: "stop" };
}

export const provider = { complete: reported(complete) };

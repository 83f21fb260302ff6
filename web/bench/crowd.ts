// Clients that watch one session. The parent is told once all are attached, and again once all have seen the run end.

import { once } from "node:events";
import { WebSocket } from "ws";

const [{ origin, token, session, count }] = await once(process, "message");

function hears(socket: WebSocket, words: string): Promise<void> {
  return new Promise((resolve) => socket.on("message", (data: Buffer) => data.includes(words) && resolve()));
}

const endings = [];
for (let index = 0; index < count; index++) {
  const socket = new WebSocket(`${origin.replace("http", "ws")}/v1/socket`, {
    headers: { Authorization: `Bearer ${token}` },
  });
  await once(socket, "open");
  socket.send(JSON.stringify({ type: "hello", version: 1, token }));
  socket.send(JSON.stringify({ type: "attach", id: 1, session }));
  await hears(socket, '"type":"done"');
  endings.push(hears(socket, '"agent_settled"'));
}
process.send?.("attached");
await Promise.all(endings);
process.send?.("settled");

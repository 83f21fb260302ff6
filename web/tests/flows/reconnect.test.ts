import { expect, test } from "../support/app";

test("a dropped connection loses no draft and sends no prompt twice", async ({ app, page, model }) => {
  let line: "up" | "one-way" | "down" = "up";
  const hangUps: (() => Promise<void>)[] = [];
  await page.routeWebSocket(/socket/, (socket) => {
    if (line === "down") return socket.close();
    socket.connectToServer().onMessage((message) => line === "up" && socket.send(message));
    hangUps.push(() => socket.close());
  });
  await app.open();

  // The prompt gets there, but the page never hears of it.
  const first = model.hold();
  line = "one-way";
  await app.send("Only once");
  (await first).write({ text: "Half " });
  line = "down";
  await Promise.all(hangUps.map((hangUp) => hangUp()));
  await app.send("Written offline");
  await expect(page.locator(".queued li")).toHaveText([/Not confirmed.*Only once/, /Not sent yet.*Written offline/]);
  await app.editor.fill("A draft");
  await app.scan("offline");

  model.say({ text: "Got the second." });
  await page.reload();
  line = "up";
  await page.evaluate(() => dispatchEvent(new Event("online")));
  await expect(page.getByRole("list", { name: "Waiting messages" }).getByRole("listitem")).toHaveText([
    /Steering.*Written offline/,
  ]);
  await expect(app.conversation).toContainText("Half");

  // This time the page stays, and resumes in the middle of the reply.
  line = "down";
  await Promise.all(hangUps.map((hangUp) => hangUp()));
  (await first).end({ text: "and whole." });
  line = "up";
  await app.sees("Got the second.");
  await expect(app.conversation.locator(".prompt")).toHaveText([/Only once/, /Written offline/]);
  await expect(app.conversation.locator(".markdown")).toHaveText(["Half and whole.", "Got the second."]);
  await expect(app.editor).toHaveValue("A draft");
  expect(model.requests).toHaveLength(2);
});

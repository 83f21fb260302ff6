import { expect, test } from "./support/app";

test("a page that is out of sight notifies when a run asks and when it ends", async ({
  app,
  page,
  context,
  world,
  model,
}) => {
  await context.grantPermissions(["notifications"]);
  const { id } = await app.open();
  await app.button("Settings").click();
  await page.getByLabel("Notify me").click();
  await page.evaluate(() => navigator.serviceWorker.ready.then(() => undefined));
  await app.button("Close").click();
  // A browser that is driven says that each of its pages is in front.
  await page.evaluate(() => Object.defineProperty(document, "hidden", { value: true }) && undefined);
  const shown = () =>
    page.evaluate(async () =>
      (await (await navigator.serviceWorker.ready).getNotifications()).map(({ title, body, tag }) => [
        title,
        body,
        tag,
      ]),
    );

  model.say({ calls: [["ask", { question: "Ship it?", choices: ["Yes"] }]] }, { text: "Shipped." });
  await world.prompt(id, "Release", false);
  await expect.poll(shown).toEqual([["Release", "Waits for your answer", id]]);
  await app.button("Yes").click();
  await expect.poll(shown).toEqual([["Release", "Finished", id]]);
});

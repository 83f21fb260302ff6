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
  await expect(page.getByLabel("Notify me")).toBeChecked();
  await app.button("Close").click();
  // A browser that is driven says that each of its pages is in front.
  await page.evaluate(() => Object.defineProperty(document, "hidden", { value: true }) && undefined);
  // Polling the browser's own list would race with showing, so each notification is noted once it is shown.
  const shown: string[][] = [];
  await page.exposeFunction("noteShown", (fields: string[]) => shown.push(fields));
  await page.evaluate(() => {
    const show = ServiceWorkerRegistration.prototype.showNotification;
    ServiceWorkerRegistration.prototype.showNotification = async function (title, options) {
      await show.call(this, title, options);
      await Reflect.get(window, "noteShown")([title, options?.body, options?.tag]);
    };
  });

  model.say({ calls: [["ask", { question: "Ship it?", choices: ["Yes"] }]] }, { text: "Shipped." });
  await world.prompt(id, "Release", false);
  await expect.poll(() => shown).toEqual([["Release", "Waits for your answer", id]]);
  await app.button("Yes").click();
  await expect.poll(() => shown.slice(1)).toEqual([["Release", "Finished", id]]);
  const listed = () =>
    page.evaluate(async () => (await (await navigator.serviceWorker.ready).getNotifications()).map(({ body }) => body));
  await expect.poll(listed).toEqual(["Finished"]);
});

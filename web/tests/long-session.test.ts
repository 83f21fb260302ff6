import { expect, test } from "./support/app";

const COUNT = 700;

test("a long session is paged in, in order, with few rows drawn", async ({ app, page, world, model }) => {
  const texts = Array.from({ length: COUNT }, (_, index) => `Message ${index}.`);
  await app.signIn(world.savedSession(app.project(), texts));
  const { conversation } = app;
  await expect(conversation.getByText(`Message ${COUNT - 1}.`)).toBeInViewport();

  const seen = await conversation.evaluate(async (scroller) => {
    const numbers = new Set<number>();
    let mostRows = 0;
    while (!numbers.has(300)) {
      scroller.scrollTop -= 700;
      await new Promise(requestAnimationFrame);
      const rows = [...scroller.querySelectorAll(".message")];
      for (const row of rows.reverse()) numbers.add(Number(/\d+/.exec(row.textContent ?? "")));
      mostRows = Math.max(mostRows, rows.length);
    }
    return { numbers: [...numbers], mostRows };
  });
  expect(seen.numbers).toEqual(seen.numbers.map((_, index) => COUNT - 1 - index));
  expect(seen.mostRows).toBeLessThan(200);

  await conversation.press("Home");
  await expect(conversation.getByText("Message 0.")).toBeInViewport();
  model.say({ text: "The newest." });
  await app.send("Go on");
  await expect(conversation.getByText("The newest.")).toBeInViewport();
  await expect(page.getByLabel("Go to the latest message")).toHaveCount(0);
});

test("what was compacted can be shown again, also after a restart of the server", async ({ app, world, model }) => {
  await app.signIn(
    world.savedSession(app.project(), ["The oldest prompt", "An old reply", "A newer prompt", "A newer reply"]),
  );
  model.say({ text: "A summary." }, { text: "A summary." });
  await app.send("/compact ");
  await expect(app.button(/^Compacted from/)).toBeVisible();
  await expect(app.conversation).not.toContainText("The oldest prompt");

  await world.restart();
  model.reset();
  model.say({ text: "Still here." });
  await app.send("Are you back?");
  await app.sees("Still here.");
  await app.button("Show what was compacted").click();
  await expect(app.conversation).toContainText("The oldest prompt");
});

test("a long reply looks the same while it grows as when it has ended, and leaves a reader in place", async ({
  app,
  model,
}) => {
  await app.open();
  const reply = model.hold();
  await app.send("Write much");
  const [stream, { conversation }] = [await reply, app];
  const text = Array.from(
    { length: 20 },
    (_, index) => `Part ${index}\n---\n\n1. One\n\n2. Two\n\n> A **quote**\n\n`,
  ).join("");
  // The pieces end anywhere, also inside a mark, and each gets a frame of its own.
  for (const piece of text.match(/.{1,23}/gs) ?? []) {
    stream.write({ text: piece });
    await conversation.evaluate(() => new Promise(requestAnimationFrame));
  }
  await expect(conversation.locator("blockquote strong")).toHaveCount(20);
  await expect(conversation.locator("blockquote").last()).toBeInViewport();
  const grown = await conversation.locator(".markdown").innerHTML();

  await conversation.evaluate((scroller) => scroller.scrollTo(0, 500));
  await expect(app.button("Go to the latest message")).toBeVisible();
  stream.end();
  await expect(app.button("Copy the reply")).toBeAttached();
  expect(await conversation.locator(".markdown").innerHTML()).toBe(grown);
  expect(await conversation.evaluate((scroller) => scroller.scrollTop)).toBe(500);
});

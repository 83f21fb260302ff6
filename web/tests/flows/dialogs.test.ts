import { existsSync } from "node:fs";
import { expect, test } from "../support/app";

test("the sandbox asks, and its grant can be taken back", async ({ app, model }) => {
  const { folder } = await app.open();
  const [refused, allowed] = [`${folder}-\u202etxt.sh`, `${folder}-notes.txt`];
  const unconfined = { command: "echo free", ask: "unconfined" };
  model.say(
    { calls: [["bash", unconfined]] },
    ...[refused, allowed].map((path) => ({ calls: [["write", { path, content: "x" }]] as [string, object][] })),
    { text: "Written." },
  );
  await app.send("Write outside");

  await expect(app.dialog).toContainText("echo free");
  await expect(app.dialog.getByRole("button", { name: /allow/i })).toHaveText(["Allow once"]);
  await app.button("No").click();
  await expect(app.dialog).toContainText("\\u{202e}txt.sh");
  await app.button("Dismiss").click();
  await expect(app.dialog).toContainText("notes.txt");
  await expect(app.dialog).toHaveAccessibleName("pinion asks Let the agent write here?");
  await expect(app.button("No")).toBeEnabled();
  await app.scan("sandbox");
  await app.button("Allow for this session").click();
  await app.sees("Written.");
  expect([existsSync(refused), existsSync(allowed)]).toEqual([false, true]);

  await app.button(/^Details/).click();
  await expect(app.dialog).toContainText("For this session");
  await app.scan("details");
  await app.button("Revoke").click();
  await expect(app.dialog).toContainText("Nothing beyond the sandbox's mode.");
});

test("a plugin asks under its name, and shows a view that takes keys", async ({ app, page, model }) => {
  await app.open();
  model.say(
    { calls: [["ask", { question: "Which database?", choices: ["Postgres", "SQLite"] }]] },
    { calls: [["subagent", { task: "Look around", name: "scout" }]] },
    { text: "The scout saw nothing." },
    { text: "Settled." },
  );
  await app.send("Pick a database");
  await expect(app.dialog).toHaveAccessibleName("The plugin ask asks Which database?");
  await page.reload();
  await expect(app.button("SQLite")).toBeEnabled();
  await app.scan("plugin-question");
  await app.button("Something else…").click();
  await app.dialog.getByRole("textbox").fill("DuckDB");
  await app.button("Answer").click();
  await app.sees("Settled.");
  expect(model.requests[1]).toContain("The user answered: DuckDB");

  await app.send("/agents ");
  await expect(app.dialog).toContainText("scout");
  await app.button("Enter").click();
  await expect(app.dialog).toContainText("The scout saw nothing.");
  await expect(app.dialog.locator(".ansi-bold")).toContainText("scout");
  await page.getByLabel("Keys for this view").pressSequentially("Go on");
  await expect(app.dialog).toContainText("❯ Go on");
  await app.scan("surface");
  await page.keyboard.press("Escape");
  await expect(app.dialog).toContainText("enter opens");
  await app.button("Esc").click();
  await expect(app.dialog).toHaveCount(0);
});

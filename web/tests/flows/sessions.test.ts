import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "../support/app";

test("a session starts in a folder or in a worktree", async ({ app, page, model }) => {
  const folder = app.project({ "src/main.rs": "", ".pinion/prompts/greet.md": "Say hello from the project." });
  await app.signIn();
  await app.button("New session").click();
  await page.getByRole("textbox", { name: "Folder" }).fill("~/nowhere");
  await app.button("Start").click();
  await expect(app.dialog.getByRole("alert")).toContainText("nowhere");
  await page.getByRole("textbox", { name: "Folder" }).fill("~");
  await app.dialog
    .locator(".folders")
    .getByRole("button", { name: basename(folder), exact: true })
    .click();
  await expect(page.getByLabel("Trust this project")).not.toBeChecked();
  await page.getByLabel("Trust this project").check();
  await app.scan("new-session");
  await app.button("Start").click();
  await expect(app.conversation).toContainText(`What shall we do in ${basename(folder)}?`);
  await app.scan("empty-session");

  // The template is there only because the project is trusted.
  await app.editor.fill("/gree");
  await page.getByRole("option", { name: "/greet" }).click();
  model.say({ text: "Hello." });
  await app.button("Send").click();
  await app.sees("Hello.");
  expect(model.requests[0]).toContain("Say hello from the project.");

  await app.show("Sessions");
  await app.button("New session").click();
  await page.getByRole("textbox", { name: "Folder" }).fill(folder);
  await page.getByLabel("Work in a worktree").check();
  await page.getByLabel("Name of the worktree").fill("fix-login");
  await app.button("Start").click();
  await expect(page.locator("header")).toContainText("fix-login");
  expect(existsSync(join(folder, ".worktrees/fix-login/src/main.rs"))).toBe(true);
});

test("the list shows who waits, and searches, renames and stops", async ({ app, page, world, model }) => {
  const folder = app.project();
  const [done, asking] = [await world.session(folder), await world.session(folder)];
  model.say({ text: "It is a zeppelin." }, { calls: [["ask", { question: "Which port?", choices: ["80"] }]] });
  await world.prompt(done, "Explain the airship");
  await app.signIn();
  await world.prompt(asking, "Move the server", false);
  const list = page.getByLabel("Sessions", { exact: true });
  await expect(list.getByRole("link", { name: "Move the server" })).toContainText("Needs you");
  await expect(list.getByRole("link", { name: "Explain the airship" })).toContainText("$0.04");
  await expect(page).toHaveTitle("(1) pinion");
  await app.scan("list");

  await page.getByLabel("Search sessions").fill("submarine");
  await expect(list).toContainText("Nothing found");
  await page.getByLabel("Search sessions").fill("airship");
  await expect(list.getByRole("link")).toHaveText([/Explain the airship/]);
  await app.button("Menu of Explain the airship").click();
  await app.button("Rename…").click();
  await page.getByRole("textbox", { name: "Name" }).fill("Airship notes");
  await app.button("Rename").click();
  await expect(list.getByRole("link")).toHaveText([/Airship notes/]);

  await page.getByLabel("Search sessions").fill("");
  await list.getByRole("link", { name: "Move the server" }).click();
  await expect(app.dialog).toContainText("Which port?");
  await app.button("Session menu").click();
  await app.button(/^Stop the session/).click();
  await expect(app.button("Open it again")).toBeVisible();
  await expect(app.dialog).toHaveCount(0);
  await app.button("Open it again").click();
  await expect(app.button("Continue")).toBeVisible();

  await page.goto(`${world.origin}/#session=no-such-session`);
  await expect(page.getByRole("heading", { name: "This session cannot be opened" })).toBeVisible();
  await app.scan("no-session");
});

test("a background job is listed and stopped", async ({ app, page, model }) => {
  await app.open();
  model.say({ calls: [["job", { action: "start", name: "nap", command: "sleep 600" }]] }, { text: "It runs." });
  await app.send("Start it");
  await app.sees("It runs.");
  await app.send("/jobs ");
  const job = page.getByRole("listitem").filter({ hasText: "sleep 600" }).filter({ hasText: "Running" });
  await job.getByRole("button", { name: "Stop" }).click();
  await expect(job).toHaveCount(0);
});

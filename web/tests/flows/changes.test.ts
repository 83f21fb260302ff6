import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "../support/app";

test("changes are read, commented on, rewound and found in the tree", async ({ app, page, model }) => {
  const { folder } = await app.open({ "retry.ts": "export const tries = 1;\nexport const pause = 100;\n" });
  await app.show("Changes");
  await expect(page.getByRole("heading", { name: "No changes" })).toBeVisible();
  await app.show("Chat");
  model.say(
    { calls: [["edit", { path: "retry.ts", edits: [{ oldText: "tries = 1", newText: "tries = 5" }] }]] },
    { text: "Raised it." },
    { calls: [["write", { path: "NOTES.md", content: "Five is enough.\n" }]] },
    { text: "Noted why." },
  );
  await app.send("Retry more often");
  await app.sees("Raised it.");

  await app.show("Changes");
  await app.button(/tries = 5/).click();
  await page.getByRole("textbox", { name: "Comment" }).fill("Say why five");
  await app.scan("changes");
  await page.reload();
  await app.button("Send 1 comment").click();
  await app.sees("Noted why.");
  expect(model.requests[2]).toContain("retry.ts:1\\n> export const tries = 5;\\nSay why five");

  await app.show("Changes");
  await expect(page.locator(".path")).toHaveText(["NOTES.md", "retry.ts"]);
  await page.getByLabel("Changes since").selectOption({ index: 1 });
  await expect(page.locator(".path")).toHaveText(["NOTES.md"]);

  await app.show("History");
  await app.button(/My comments/).click();
  await app.scan("point");
  await app.button(/^Rewind…/).click();
  await expect(app.dialog.getByRole("listitem")).toHaveText([/NOTES.md.*delete/]);
  await app.scan("rewind");
  await app.button("Rewind").click();
  await expect(app.editor).toHaveValue(/^My comments/);
  await expect(app.conversation).not.toContainText("Noted why.");
  expect(existsSync(join(folder, "NOTES.md"))).toBe(false);
  expect(readFileSync(join(folder, "retry.ts"), "utf8")).toContain("tries = 5");

  await app.editor.fill("");
  await app.show("History");
  await expect(app.button(/Raised it/)).toContainText("You are here");
  await app.scan("history");
  await app.button(/Noted why/).click();
  await app.button(/^Continue from here/).click();
  await expect(app.conversation).toContainText("Noted why.");

  const before = page.url();
  await app.show("History");
  await app
    .button(/Retry more often$/)
    .and(page.locator(".point button"))
    .click();
  await app.button(/^Fork/).click();
  await expect(app.editor).toHaveValue("Retry more often");
  await expect(app.conversation).toContainText("What shall we do");
  expect(page.url()).not.toBe(before);
});

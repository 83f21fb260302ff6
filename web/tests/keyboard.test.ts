import type { Locator } from "@playwright/test";
import { expect, test } from "./support/app";

const MAX_TABS = 60;

async function tabTo(target: Locator, key = "Tab") {
  await expect(target).toBeEnabled();
  for (let count = 0; count < MAX_TABS; count++) {
    if (await target.evaluate((element) => element === document.activeElement)) return;
    await target.page().keyboard.press(key);
  }
  throw new Error(`${key} does not reach ${target}.`);
}

test("the keyboard alone starts a session, answers, comments and stops", async ({ app, page, model }) => {
  const { keyboard } = page;
  const folder = app.project({ "list.txt": "one\n" });
  await app.signIn();
  await keyboard.press("Control+Shift+O");
  await tabTo(page.getByRole("textbox", { name: "Folder" }));
  await keyboard.press("Control+A");
  await keyboard.insertText(folder);
  await keyboard.press("Enter");
  await expect(app.editor).toBeFocused();
  await expect(app.conversation).toBeVisible();

  await keyboard.type("/help\n");
  await app.scan("keys");
  await keyboard.press("Escape");
  await expect(app.editor).toBeFocused();

  model.say(
    { calls: [["ask", { question: "Add two?", choices: ["Yes"] }]] },
    { calls: [["write", { path: "list.txt", content: "one\ntwo\n" }]] },
    { text: "Added." },
  );
  await keyboard.type("Extend @lis");
  await expect(page.getByRole("option")).toHaveText(["list.txt"]);
  await keyboard.press("Tab");
  await keyboard.press("Enter");
  await expect(app.dialog).toBeFocused();
  await tabTo(app.button("Yes"));
  await keyboard.press("Enter");
  await app.sees("Added.");
  await expect(app.editor).toBeFocused();
  await expect(page.locator("[aria-live]")).toHaveText("Added.");

  await tabTo(page.getByRole("link", { name: "Changes" }), "Shift+Tab");
  await keyboard.press("Enter");
  await tabTo(page.locator("button.diff-line").first());
  await keyboard.press("ArrowDown");
  await keyboard.press("Enter");
  await expect(page.getByRole("textbox", { name: "Comment" })).toBeFocused();
  await keyboard.type("And three");
  await keyboard.press("Control+Enter");
  const reply = model.hold();
  await tabTo(app.button("Send 1 comment"));
  await keyboard.press("Enter");
  await reply;
  expect(model.requests[3]).toContain("list.txt:2");
  await expect(app.button("Stop")).toBeVisible();
  await keyboard.press("Escape");
  await app.sees("Stopped.");
});

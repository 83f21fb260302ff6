import { expect, test } from "./support/app";

const EXTENSION = `export default (pi) => pi.registerCommand("tour", {
  description: "Shows all that a plugin can",
  handler: async (_, { ui }) => {
    ui.setStatus("step", "On tour");
    ui.setWidget("map", ["You are here"]);
    ui.setTitle("Touring");
    const isSure = await ui.confirm("Go on?", "It is a long way.");
    const text = await ui.editor("Your notes", "First line");
    ui.setWidget("map", undefined);
    ui.notify("Sure: " + isSure, "warning");
    ui.setEditorText(text);
  },
});`;

test("a plugin's dialogs show in every tab, and all that it leaves bears its name", async ({
  app,
  page,
  world,
  context,
}) => {
  const workspace = app.project({ ".pinion/extensions/guide.js": EXTENSION });
  const { id } = await world.api<{ id: string }>("POST", "/sessions", { workspace, trust: true });
  await app.signIn(id);
  await app.send("/tour ");
  await expect(app.dialog).toHaveAccessibleName("The plugin guide asks Go on?");
  await expect(page.locator(".statuses")).toHaveText("guide On tour");
  await expect(page.locator(".widget")).toHaveText("guideYou are here");
  await expect(page).toHaveTitle("(1) guide: Touring · pinion");

  const other = await context.newPage();
  await other.goto(page.url());
  await other.getByRole("button", { name: "Yes" }).click();
  await expect(app.dialog.getByRole("textbox")).toHaveValue("First line");
  await app.dialog.getByRole("textbox").fill("First line\nSecond line");
  await app.button("Answer").click();
  await expect(other.getByRole("dialog")).toHaveCount(0);
  await expect(app.conversation.locator(".note.warning")).toHaveText("guideSure: true");
  await expect(app.editor).toHaveValue("First line\nSecond line");
  await expect(page.locator(".widget")).toHaveCount(0);
});

const LABELS = `export default (pi) => pi.on("agent_start", (_, { ui }) => {
  ui.setWorkingMessage("Brewing");
  ui.setWorkingIndicator({ frames: ["<o>"] });
  ui.setHiddenThinkingLabel("Musing");
});`;

test("a plugin names the work and the thinking, and draws the spinner", async ({ app, page, world, model }) => {
  const workspace = app.project({ ".pinion/extensions/labels.js": LABELS });
  const { id } = await world.api<{ id: string }>("POST", "/sessions", { workspace, trust: true });
  await app.signIn(id);
  const reply = model.hold();
  await app.send("Begin");
  (await reply).write({ thinking: "Let me see." });
  for (const text of ["Brewing", "<o>", "Musing"]) await expect(page.getByText(text).first()).toBeVisible();
  (await reply).end();
  await expect(page.getByText("Brewing")).toHaveCount(0);
});

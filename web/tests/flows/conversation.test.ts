import { expect, test } from "../support/app";

const PIXEL = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);

test("a run streams, with its tools, diffs, to-dos and children", async ({ app, page, model }) => {
  await app.open({ "src/sum.rs": "fn sum(a: i32, b: i32) -> i32 {\n    a - b\n}\n" });
  const items = [
    { text: "Find the bug", status: "done" },
    { text: "Fix the sign", status: "doing" },
  ];
  const edit = { path: "src/sum.rs", edits: [{ oldText: "a - b", newText: "a + b" }] };
  model.say(
    {
      thinking: `${"Let me see. ".repeat(10)}The sign is wrong.`,
      calls: [
        ["todo", { items }],
        ["edit", edit],
        ["bash", { command: "seq 100" }],
      ],
    },
    { calls: [["subagent", { task: "Review the fix" }]] },
    { text: "The child approves." },
  );
  const last = model.hold();
  await page.locator("input[type=file]").setInputFiles({ name: "shot.png", mimeType: "image/png", buffer: PIXEL });
  await expect(app.button("Remove attachment 1")).toBeVisible();
  await app.send("Fix the sum");

  const stream = await last;
  const { conversation } = app;
  expect(model.requests[0]).toContain("data:image/png;base64,");
  await expect(conversation.getByRole("img", { name: "Attachment 1" })).toHaveJSProperty("naturalWidth", 1);
  await expect(conversation.locator(".diff-line.added")).toContainText("a + b");
  await expect(conversation).toContainText("98 99 100");
  await expect(conversation).toContainText("The child approves.");
  await expect(app.button("1 of 2 done Fix the sign")).toBeVisible();

  stream.write({ text: "## Fixed\n\n1. First\n\n2" });
  await expect(conversation.getByRole("heading", { name: "Fixed" })).toBeInViewport();
  stream.write({ text: ". Second\n\n| a | b |\n|---|--:|\n| 1 | 2 |\n\n```rust\nfn sum" });
  await expect(conversation.locator("ol > li")).toHaveText(["First", "Second"]);
  await expect(conversation.locator(".code-block .hljs-keyword")).toHaveText("fn");
  stream.end({ text: "() {}\n```\n\nAll **done**." });
  await app.sees("All done.");
  await expect(conversation.getByText("All done.")).toBeInViewport();
  await app.scan("conversation");

  await expect(conversation).not.toContainText("The sign is wrong.");
  await app.button(/^Thought/).click();
  await expect(conversation).toContainText("The sign is wrong.");
  await expect(conversation).not.toContainText("49 50 51");
  await app.button("Show earlier lines").click();
  await expect(conversation).toContainText("49 50 51");
  await page.getByRole("link", { name: "Open the child's session" }).click();
  await expect(conversation.locator(".prompt")).toContainText("Review the fix");
});

test("a run is steered, queued for, stopped and continued", async ({ app, page, model }) => {
  await app.open();
  const [first, second] = [model.hold(), model.hold()];
  await app.send("Begin");
  (await first).write({ text: "Working on it" });
  await app.editor.fill("Afterwards, test");
  await app.button("Queue").click();
  await app.editor.fill("Use tabs");
  await app.button("Steer").click();
  const waiting = page.getByRole("list", { name: "Waiting messages" }).getByRole("listitem");
  await expect(waiting).toHaveText([/Steering.*Use tabs/, /Queued.*Afterwards, test/]);
  await app.editor.fill("One more");
  await app.scan("queue");

  (await first).end();
  (await second).write({ text: "Switching to tabs" });
  expect(model.requests[1]).toContain("Use tabs");
  expect(model.requests[1]).not.toContain("Afterwards");
  await app.button("Take back").click();
  await expect(app.editor).toHaveValue("Afterwards, test\n\nOne more");
  await app.button("Stop").click();
  await app.sees("Stopped.");

  await app.button("Continue").click();
  await app.sees("The script has no more replies.");
  model.say({ text: "Finished at last." });
  await app.button("Continue").click();
  await app.sees("Finished at last.");
});

test("the editor completes commands and files, and the model can be chosen", async ({ app, page, model }) => {
  await app.open({ "src/lexer.rs": "", "src/parser.rs": "" });
  await app.editor.fill("/mod");
  await expect(page.getByRole("option").first()).toContainText("/model");
  await app.editor.fill("/");
  await app.scan("suggestions");
  await page.getByRole("option", { name: "/model" }).click();
  await app.button("Send").click();
  await app.dialog.getByLabel("high", { exact: true }).click();
  await expect(app.dialog.getByLabel("high", { exact: true })).toBeChecked();
  await app.scan("model");
  await app.button(/^Small/).click();
  await expect(app.button("Model: Small")).toBeVisible();

  await app.send("/nonsense now");
  await expect(page.getByText("There is no command /nonsense")).toBeVisible();
  await expect(app.editor).toHaveValue("/nonsense now");
  await app.send("!echo $((6 * 7))");
  await app.sees("42");

  await app.editor.fill("Read @lex");
  await page.getByRole("option", { name: "src/lexer.rs" }).click();
  await expect(app.editor).toHaveValue("Read @src/lexer.rs ");
  model.say({ text: "It is empty." });
  await app.button("Send").click();
  await app.sees("It is empty.");
  expect(JSON.parse(model.requests[0] ?? "")).toMatchObject({ model: "small", reasoning_effort: "high" });
});

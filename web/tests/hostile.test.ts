import { expect, test } from "./support/app";

test("what a model, a tool or a file says stays text", async ({ app, page, world, model }) => {
  const markup = '<img src="/leak" onerror="document.title=1"><script>document.title=1</script>';
  const requested: string[] = [];
  page.on("request", (request) => requested.push(request.url()));
  await app.open({ "page.html": markup });
  const lines = [
    markup,
    `![secret](${world.origin}/leak)`,
    "[one](javascript:alert(1)) [two](data:text/html,x) [three](#code=x) [four](/leak)",
    "[safe][site]",
    "[site]: https://example.com/",
    `\`\`\`html\n${markup}\n\`\`\``,
  ];
  model.say(
    { calls: [["bash", { command: "cat page.html; printf '\\033]8;;/leak\\007link\\033[2J'" }]] },
    { text: `${lines.join("\n\n")}\n\nThe end.` },
  );
  await app.send(markup);
  await app.sees("The end.");

  const { conversation } = app;
  await expect(conversation.locator("img, script")).toHaveCount(0);
  await expect(conversation.locator(".output")).toHaveText(`${markup}link`);
  await expect(conversation.locator(".code-block pre")).toHaveText(markup);
  await expect(conversation.getByRole("link")).toHaveText(["Image: secret", "safe"]);
  await expect(conversation.getByRole("link", { name: "safe" })).toHaveAttribute("rel", "noopener noreferrer");
  expect(requested.filter((url) => url.includes("leak"))).toEqual([]);
});

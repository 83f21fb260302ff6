import { expect, test } from "../support/app";

test("a link signs one browser in, until it is revoked", async ({ app, page, world, browser }) => {
  await page.goto(world.origin);
  await expect(page.getByText("pinion web")).toBeVisible();

  const link = await world.link();
  const other = await (await browser.newContext({ userAgent: "Android Firefox" })).newPage();
  await other.goto(link);
  await expect(other.getByRole("button", { name: "Settings" })).toBeVisible();
  expect(other.url()).not.toContain("code");
  expect(await other.evaluate(() => document.cookie)).toBe("");

  await page.goto(link);
  await expect(page.getByRole("alert")).toBeVisible();
  await app.scan("signed-out");
  await page.getByLabel("Link").fill(await world.link());
  await app.button("Sign in").click();
  await expect(app.button("New session")).toBeVisible();

  // A used code does no harm to a browser that is signed in.
  await page.goto(link);
  await app.button("Settings").click();
  const device = app.dialog.getByRole("listitem").filter({ hasText: "Firefox on Android" });
  await expect(device).toBeVisible();
  await app.scan("settings");
  await device.getByRole("button", { name: "Revoke" }).click();
  await expect(other.getByRole("heading", { name: "Sign in to pinion" })).toBeVisible();
  await other.context().close();

  await app.button("Sign out").click();
  await expect(page.getByRole("heading", { name: "Sign in to pinion" })).toBeVisible();
  expect(await page.evaluate(() => localStorage.length)).toBe(0);
});

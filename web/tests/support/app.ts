import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, join } from "node:path";
import { test as base, expect, type Page } from "@playwright/test";
import type Axe from "axe-core";
import type { SessionPage } from "../../src/api/types";
import type { Model } from "./model";
import { World } from "./world";

const AXE_SOURCE = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");
declare const axe: typeof Axe;

let lastProject = 0;

/** The page, as a user works it. */
export class App {
  constructor(
    readonly page: Page,
    readonly world: World,
    private readonly isPhone: boolean,
  ) {}

  get editor() {
    return this.page.getByRole("textbox", { name: "Message" });
  }

  get conversation() {
    return this.page.getByRole("region", { name: "Conversation" });
  }

  get dialog() {
    return this.page.getByRole("dialog");
  }

  button(name: string | RegExp) {
    return this.page.getByRole("button", { name, exact: true });
  }

  project(files?: Record<string, string>): string {
    return this.world.project(`project-${++lastProject}`, files);
  }

  async signIn(session?: string) {
    await this.page.goto((await this.world.link()) + (session ? `&session=${session}` : ""));
    await expect(session ? this.conversation : this.button("New session")).toBeVisible();
  }

  /** Signs in to a new session in a new project. */
  async open(files?: Record<string, string>) {
    const folder = this.project(files);
    const id = await this.world.session(folder);
    await this.signIn(id);
    return { id, folder, name: basename(folder) };
  }

  async send(text: string) {
    await this.editor.fill(text);
    await this.button("Send").click();
  }

  /** Waits until a reply with this text has ended the run. */
  async sees(text: string) {
    await expect(this.conversation).toContainText(text);
    await expect(this.button("Send")).toBeVisible();
  }

  async show(view: "Sessions" | "Chat" | "Changes" | "History") {
    if (view === "Sessions" && !this.isPhone) return;
    await this.page.getByRole("navigation", { name: "Views" }).getByRole("link", { name: view }).click();
  }

  /** Scans the screen for accessibility in both themes. `SCREENSHOTS` names a folder for pictures of it. */
  async scan(screen: string) {
    const { page } = this;
    if (await page.evaluate(() => !("axe" in window))) await page.evaluate(AXE_SOURCE);
    for (const colorScheme of ["dark", "light"] as const) {
      await page.emulateMedia({ colorScheme });
      // Only the colours differ between the themes.
      const options: Axe.RunOptions = {
        resultTypes: ["violations"],
        preload: false,
        ...(colorScheme === "dark" && { runOnly: ["color-contrast"] }),
      };
      const found = await page.evaluate(async (options) => {
        const { violations } = await axe.run(options);
        return violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
      }, options);
      const folder = process.env.SCREENSHOTS;
      if (folder)
        await page.screenshot({
          path: join(folder, `${screen}-${this.isPhone ? "phone" : "desktop"}-${colorScheme}.png`),
        });
      expect.soft(found, `${screen}, ${colorScheme}`).toEqual([]);
    }
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(page.viewportSize()?.width);
  }
}

export const test = base.extend<{ app: App; model: Model }, { world: World }>({
  world: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern.
    async ({}, use) => {
      const world = new World();
      await world.start();
      await use(world);
      await world.stop();
    },
    { scope: "worker" },
  ],

  model: async ({ world }, use) => {
    await use(world.model);
    // A run that is left over would take the next test's replies.
    const { sessions } = await world.api<SessionPage>("GET", "/sessions");
    for (const { id, isLoaded } of sessions) if (isLoaded) await world.api("POST", `/sessions/${id}/stop`);
    world.model.reset();
  },

  app: async ({ page, world, isMobile }, use) => {
    const problems: string[] = [];
    page.on("pageerror", (error) => problems.push(`${error.stack}`));
    page.on("console", (message) => /Content.Security.Policy/i.test(message.text()) && problems.push(message.text()));
    page.on(
      "request",
      (request) => request.url().startsWith(`${world.origin}/`) || problems.push(`Fetched ${request.url()}`),
    );
    await use(new App(page, world, isMobile));
    expect(problems).toEqual([]);
  },
});

export { expect };

import { basename, join } from "node:path";
import AxeBuilder from "@axe-core/playwright";
import { test as base, expect, type Page } from "@playwright/test";
import type { SessionPage } from "../../src/api/types";
import type { Model } from "./model";
import { World } from "./world";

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

  /** Checks the screen for accessibility in both themes, and that nothing sticks out. `SCREENSHOTS` names a folder for pictures of it. */
  async scan(screen: string) {
    const { page } = this;
    for (const colorScheme of ["dark", "light"] as const) {
      await page.emulateMedia({ colorScheme });
      const axe = new AxeBuilder({ page }).setLegacyMode().options({ resultTypes: ["violations"] });
      // Only the colours differ between the themes.
      const { violations } = await (colorScheme === "dark" ? axe.withRules("color-contrast") : axe).analyze();
      const folder = process.env.SCREENSHOTS;
      if (folder)
        await page.screenshot({
          path: join(folder, `${screen}-${this.isPhone ? "phone" : "desktop"}-${colorScheme}.png`),
        });
      const found = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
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

import type { Page } from "@playwright/test";
import type { World } from "../tests/support/world";
import { passage, spread } from "./figures";

const MESSAGES = 10_000;
const PIXELS_PER_FRAME = 400;

/** Scrolls to the first message, and returns the time between frames and the most elements that there were. */
async function scrollUp(scroller: Element, step: number) {
  const frames = [];
  let [last, elements] = [await new Promise(requestAnimationFrame), 0];
  while (scroller.scrollTop > 0 || !scroller.querySelector("[data-index='0']")) {
    scroller.scrollTop -= step;
    const now = await new Promise(requestAnimationFrame);
    frames.push(now - last);
    last = now;
    elements = Math.max(elements, scroller.getElementsByTagName("*").length);
  }
  return { frames, elements };
}

export async function measureLongSession(world: World, page: Page): Promise<string> {
  const texts = Array.from({ length: MESSAGES }, (_, index) =>
    index % 2 ? passage(index) : `Now do step ${index + 1}.`,
  );
  const id = world.savedSession(world.project("long"), texts);
  const open = async () => {
    await page.goto("about:blank");
    await page.goto(`${world.origin}/#session=${id}`, { waitUntil: "commit" });
    // The page's clock starts with the navigation.
    const isUsable = (last: number) => document.querySelector(`[data-index='${last}']`) && performance.now();
    return Number(await (await page.waitForFunction(isUsable, MESSAGES - 1)).jsonValue()).toFixed(0);
  };
  const [fromDisk, loaded] = [await open(), await open()];
  const { frames, elements } = await page
    .getByRole("region", { name: "Conversation" })
    .evaluate(scrollUp, PIXELS_PER_FRAME);
  return [
    `10,000 messages are usable after: ${fromDisk} ms from the disk, ${loaded} ms if the session is loaded`,
    `  Frames while scrolling to the first, ${PIXELS_PER_FRAME} px each: ${spread(frames)}; at most ${elements} elements`,
  ].join("\n");
}

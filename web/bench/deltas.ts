import { setTimeout as sleep } from "node:timers/promises";
import type { Page } from "@playwright/test";
import type { World } from "../tests/support/world";
import { passage, spread } from "./figures";

const SAMPLES = 150;
const LONG_REPLY_CHARS = 100_000;

/** Resolves `window.painted` with the time at which the frame that first has the mark was drawn. */
function watchFor(mark: string) {
  const painted = new Promise((resolve) => {
    const observer = new MutationObserver((changes) => {
      if (!changes.some(({ target }) => target.textContent?.includes(mark))) return;
      observer.disconnect();
      // The page changes within a frame's callbacks, so the next task comes after that frame's layout and paint.
      setTimeout(() => resolve(Date.now()));
    });
    observer.observe(document.body, { subtree: true, childList: true, characterData: true });
  });
  Object.assign(window, { painted });
}

/** Times each delta from the model's socket to the page's paint. */
export async function measureDeltas(world: World, page: Page): Promise<string> {
  const id = await world.session(world.project("deltas"));
  await page.goto(`${world.origin}/#session=${id}`);
  const reply = world.model.hold();
  await world.prompt(id, "Write", false);
  const stream = await reply;
  const sample = async (name: string) => {
    stream.write({ text: `Now ${name}. ` });
    await page.getByText(`Now ${name}.`).waitFor();
    const delays = [];
    for (let count = 0; count < SAMPLES; count++) {
      const mark = `${name}${count}.`;
      await page.evaluate(watchFor, mark);
      // Deltas do not keep step with the frames.
      await sleep(Math.random() * 17);
      const sent = Date.now();
      stream.write({ text: `${mark} ` });
      delays.push(Number(await page.evaluate("window.painted")) - sent);
    }
    return spread(delays);
  };
  const early = await sample("early");
  for (let chars = 0, count = 0; chars < LONG_REPLY_CHARS; chars += passage(count++).length)
    stream.write({ text: `\n\n${passage(count)}` });
  const late = await sample("late");
  stream.end();
  return `From a delta to the screen: ${early}\n  After 100 KB of the reply: ${late}`;
}

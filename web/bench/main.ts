// Prints the page's figures. `PINION_BINARY` should name a release build.

import { gzipSync } from "node:zlib";
import { chromium } from "@playwright/test";
import { launchOptions } from "../tests/support/chromium";
import { World } from "../tests/support/world";
import { measureDeltas } from "./deltas";
import { measureLongSession } from "./long-session";
import { measureWatchers } from "./watchers";

const FILES = ["", "app.js", "app.css", "worker.js", "icon.svg", "app.webmanifest"];

async function measureSize(world: World): Promise<string> {
  let bytes = 0;
  for (const name of FILES) bytes += gzipSync(await (await fetch(`${world.origin}/${name}`)).arrayBuffer()).length;
  return `The page, gzipped: ${(bytes / 1000).toFixed(0)} KB`;
}

const world = new World();
const browser = await chromium.launch(launchOptions());
try {
  await world.start();
  console.log(await measureSize(world));
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  await page.goto(await world.link());
  await page.getByRole("button", { name: "Settings" }).waitFor();
  console.log(await measureDeltas(world, page));
  console.log(await measureLongSession(world, page));
  await page.close();
  console.log(await measureWatchers(world));
} finally {
  await browser.close();
  await world.stop();
}

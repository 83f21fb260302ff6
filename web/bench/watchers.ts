import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { World } from "../tests/support/world";
import { quantile } from "./figures";

const WATCHERS = 200;
const ROUNDS = 5;
const TURNS = 5;
const DELTAS = 100;
/** That is 200 deltas a second, which few models reach. */
const DELTA_MS = 5;

/** Times a run of several turns, each of which streams and then runs a command. */
async function timeRun(world: World, session: string): Promise<number> {
  for (let turn = 1; turn <= TURNS; turn++) {
    void world.model.hold().then(async (stream) => {
      const start = performance.now();
      for (let count = 1; count <= DELTAS; count++) {
        stream.write({ text: `word ${count} ` });
        await sleep(start + count * DELTA_MS - performance.now());
      }
      stream.end(turn < TURNS ? { calls: [["bash", { command: `seq ${turn}00` }]] } : {});
    });
  }
  const start = performance.now();
  await world.prompt(session, "Work");
  return performance.now() - start;
}

async function timeWatchedRun(world: World, folder: string, count: number): Promise<number> {
  const session = await world.session(folder);
  // The clients have a process of their own, so that they do not hold the model up.
  const crowd = fork(join(import.meta.dirname, "crowd.ts"));
  try {
    crowd.send({ origin: world.origin, token: world.token, session, count });
    await once(crowd, "message");
    const [ms] = await Promise.all([timeRun(world, session), count > 0 && once(crowd, "message")]);
    return ms;
  } finally {
    crowd.kill();
  }
}

export async function measureWatchers(world: World): Promise<string> {
  const folder = world.project("watched");
  await timeWatchedRun(world, folder, 0);
  const [alone, watched] = [[] as number[], [] as number[]];
  for (let round = 0; round < ROUNDS; round++) {
    alone.push(await timeWatchedRun(world, folder, 0));
    watched.push(await timeWatchedRun(world, folder, WATCHERS));
  }
  const [before, after] = [quantile(alone, 0.5), quantile(watched, 0.5)];
  const change = (100 * (after / before - 1)).toFixed(1);
  return `A run of ${TURNS * DELTAS} deltas, ${DELTA_MS} ms apart: ${before.toFixed(0)} ms alone, ${after.toFixed(0)} ms with ${WATCHERS} watching (${change}% more)`;
}

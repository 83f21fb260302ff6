// An exception that leaves an export becomes a bare trap, so it has to reach the host first.

import { log } from "pinion:plugin/log@1.0.0";

/**
 * Logs an exception's message and place, which the host quotes when the call fails.
 * @template {unknown[]} A, R
 * @param {(...args: A) => Promise<R>} exported
 * @returns {(...args: A) => Promise<R>}
 */
export function reported(exported) {
  return async (...args) => {
    try {
      return await exported(...args);
    } catch (error) {
      const place = error instanceof Error && error.stack?.match(/[^/\s(]+:\d+:\d+/);
      log("error", place ? `${error} (${place[0]})` : `${error}`);
      throw error;
    }
  };
}

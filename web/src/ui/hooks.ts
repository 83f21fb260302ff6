import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../app/toasts";

/** Loads data, and again when an input changes. The last data stays until the next has come. */
export function useLoaded<Data>(load: () => Promise<Data> | undefined, inputs: unknown[]) {
  const [state, setState] = useState<{ data?: Data; problem?: string; isLoading: boolean }>({ isLoading: true });
  const [round, setRound] = useState(0);
  useEffect(() => {
    let isWanted = true;
    setState(({ data }) => ({ data, isLoading: true }));
    load()?.then(
      (data) => isWanted && setState({ data, isLoading: false }),
      (error) => isWanted && setState({ problem: messageOf(error), isLoading: false }),
    );
    return () => {
      isWanted = false;
    };
  }, [...inputs, round]);
  return { ...state, reload: () => setRound((last) => last + 1) };
}

/** Runs what a sheet's buttons do. A toast would lie behind the sheet, so the sheet shows the problem itself. */
export function useAction() {
  const [state, setState] = useState({ isBusy: false, problem: "" });
  const run = async (work: () => unknown) => {
    setState({ isBusy: true, problem: "" });
    try {
      await work();
      setState({ isBusy: false, problem: "" });
    } catch (error) {
      setState({ isBusy: false, problem: messageOf(error) });
    }
  };
  return { ...state, run, clear: () => setState((last) => ({ ...last, problem: "" })) };
}

/** Makes a form's handler, which keeps the browser from leaving the page. */
export function submitting(work: () => unknown) {
  return (event: Event) => {
    event.preventDefault();
    work();
  };
}

/** Whether the user types on a screen, where a keyboard that opens unasked covers half of the page. */
export const isTouch = matchMedia("(pointer: coarse)").matches;

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { attempt } from "../app/toasts";
import type { Session } from "../session/session";

/** Rows are added while fewer pixels than `NEAR` lie beyond the screen, and dropped once they are `FAR` from it. */
const NEAR = 1500;
const FAR = 4000;
const STEP = 8;
const FIRST_ROWS = 20;
/** The next page is fetched while this many messages are still to be shown. */
const RESERVE = 150;
const END_SLACK = 32;

/** The indexes of the messages that are drawn. `to` is infinite while the range takes in what comes. */
interface Range {
  from: number;
  to: number;
}

function rowsOf(scroller: HTMLElement): HTMLElement[] {
  return [...scroller.querySelectorAll<HTMLElement>("[data-index]")];
}

function distanceToEnd(scroller: HTMLElement): number {
  return scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;
}

function fitted(scroller: HTMLElement, { from, to }: Range, first: number, end: number): Range {
  const { top, bottom } = scroller.getBoundingClientRect();
  const rows = rowsOf(scroller);
  const above = rows.findLast((row) => row.getBoundingClientRect().bottom < top - FAR);
  const below = rows.find((row) => row.getBoundingClientRect().top > bottom + FAR);
  if (scroller.scrollTop < NEAR) from = Math.max(first, from - STEP);
  else if (above) from = Number(above.dataset.index);
  if (distanceToEnd(scroller) < NEAR) to = to + STEP >= end ? Infinity : to + STEP;
  else if (below) to = Number(below.dataset.index) + 1;
  return { from, to };
}

/** Draws only the messages near the screen, keeps the reader's place as they come and go, and follows the end. */
export function useWindow(session: Session) {
  const transcript = session.transcript.peek();
  const endRange = () => ({
    from: Math.max(transcript.loaded.peek().first, transcript.end - FIRST_ROWS),
    to: Infinity,
  });
  const scroller = useRef<HTMLDivElement>(null);
  const [range, setRange] = useState<Range>(endRange);
  const [isAway, setAway] = useState(false);
  const place = useRef({
    isFollowing: true,
    scrollTop: 0,
    anchor: undefined as [HTMLElement, number] | undefined,
  }).current;

  const update = () => {
    const element = scroller.current;
    if (!element) return;
    place.isFollowing ||= range.to === Infinity && distanceToEnd(element) < 1;
    if (place.isFollowing) element.scrollTop = element.scrollHeight;
    place.scrollTop = element.scrollTop;
    setAway(!place.isFollowing && (range.to !== Infinity || distanceToEnd(element) > END_SLACK));
    const { first } = transcript.loaded.peek();
    const isRunningOut = range.from - first <= (place.isFollowing ? 0 : RESERVE);
    if (first > 0 && isRunningOut && session.isAttached) {
      void attempt(() => session.earlier.loadPage());
    }
    const next = fitted(element, range, first, transcript.end);
    if (next.from === range.from && next.to === range.to) return;
    const { top } = element.getBoundingClientRect();
    const row = rowsOf(element).find((it) => it.getBoundingClientRect().bottom > top);
    place.anchor = row && [row, row.getBoundingClientRect().top];
    setRange(next);
  };
  const latest = useRef(update);
  latest.current = update;

  useLayoutEffect(() => {
    const [row, top] = place.anchor ?? [];
    place.anchor = undefined;
    // Most browsers have kept the place by themselves, and then there is nothing to correct.
    const drift = row?.isConnected && top !== undefined ? row.getBoundingClientRect().top - top : 0;
    if (scroller.current && Math.abs(drift) >= 1) scroller.current.scrollTop += drift;
    if (scroller.current && place.isFollowing) scroller.current.scrollTop = scroller.current.scrollHeight;
    place.scrollTop = scroller.current?.scrollTop ?? 0;
    const frame = requestAnimationFrame(() => latest.current());
    return () => cancelAnimationFrame(frame);
  });

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element) return;
    const observer = new ResizeObserver(() => latest.current());
    for (const box of [element, ...element.children]) observer.observe(box);
    // What the user unfolds has to stay where it is.
    element.addEventListener(
      "click",
      ({ target }) => {
        if (target instanceof Element && target.closest("[aria-expanded=false]")) place.isFollowing = false;
      },
      { capture: true },
    );
    return () => observer.disconnect();
  }, [place]);

  const onScroll = () => {
    const element = scroller.current;
    if (!element) return;
    const distance = distanceToEnd(element);
    if (element.scrollTop < place.scrollTop && distance > 1) place.isFollowing = false;
    else if (element.scrollTop > place.scrollTop && distance < END_SLACK && range.to === Infinity)
      place.isFollowing = true;
    update();
  };

  const toEnd = () => {
    place.isFollowing = true;
    setRange((last) => (last.to === Infinity ? { ...last } : endRange()));
  };

  const toStart = async () => {
    while (transcript.loaded.peek().first > 0 && transcript === session.transcript.peek())
      await session.earlier.loadPage();
    const from = transcript.loaded.peek().first;
    place.isFollowing = false;
    scroller.current?.scrollTo(0, 0);
    place.anchor = undefined;
    setRange({ from, to: from + FIRST_ROWS });
  };

  return { scroller, range, isAway, onScroll, toEnd, toStart };
}

import { useEffect, useRef, useState } from "preact/hooks";
import type { Session } from "../session/session";
import { ago } from "../text/format";
import { useLoaded } from "../ui/hooks";
import { openSheet } from "../ui/Sheet";
import { Empty, Failure, Loading } from "../ui/states";
import { PointSheet } from "./PointSheet";
import { RewindSheet } from "./RewindSheet";
import { type Point, pointsOf } from "./tree";

const PAGE_SIZE = 100;
const MAX_DEPTH = 4;

function Row({ point, session }: { point: Point; session: Session }) {
  const { speaker, isActive, isCurrent, beginsBranch, label } = point;
  return (
    <li
      class={`point ${speaker === "You" ? "of-user" : ""} ${isActive ? "is-active" : ""}`}
      style={{ "--depth": Math.min(point.depth, MAX_DEPTH) }}
    >
      <button
        type="button"
        aria-current={isCurrent ? "step" : undefined}
        onClick={() => openSheet(<PointSheet point={point} session={session} />)}
      >
        <span class="facts">
          <strong>{speaker}</strong> {ago(point.timestamp)} {label && <span class="badge">{label}</span>}
          {beginsBranch && <span class="badge">Other branch</span>}
          {isCurrent && <span class="badge accent">You are here</span>}
        </span>
        <span class="text">{point.text}</span>
      </button>
    </li>
  );
}

export function History({ session }: { session: Session }) {
  const [count, setCount] = useState(PAGE_SIZE);
  const { isAttached } = session;
  const {
    data: points,
    problem,
    reload,
  } = useLoaded(
    () => (isAttached ? session.command({ type: "get_outline" }).then(pointsOf) : undefined),
    [isAttached, session.revision.value],
  );
  const tree = useRef<HTMLOListElement>(null);
  const isLoaded = points !== undefined;
  useEffect(() => {
    tree.current?.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  }, [isLoaded]);
  if (problem) return <Failure title="The history did not load" problem={problem} retry={reload} />;
  if (!points)
    return isAttached ? <Loading /> : <Empty icon="history" title="The history loads once the session is back" />;
  if (points.length === 0) {
    return (
      <Empty icon="history" title="No history yet">
        <p>Each prompt becomes a point that you can rewind to or branch from.</p>
      </Empty>
    );
  }
  return (
    <div class="scroller">
      <div class="column stack page">
        <div class="toolbar">
          <h2>Select a point to go back to</h2>
          <button type="button" class="button" onClick={() => openSheet(<RewindSheet session={session} />)}>
            Undo a rewind
          </button>
        </div>
        {points.length > count && (
          <button type="button" class="more" onClick={() => setCount(count + PAGE_SIZE * 5)}>
            Show earlier points
          </button>
        )}
        <ol ref={tree} class="tree">
          {points.slice(-count).map((point) => (
            <Row key={point.id} point={point} session={session} />
          ))}
        </ol>
      </div>
    </div>
  );
}

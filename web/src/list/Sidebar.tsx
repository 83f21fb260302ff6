import { useEffect, useRef, useState } from "preact/hooks";
import type { Summary } from "../api/types";
import { linkTo, route } from "../app/route";
import { NewSessionSheet } from "../sheets/NewSessionSheet";
import { SessionMenu } from "../sheets/SessionMenu";
import { SettingsSheet } from "../sheets/SettingsSheet";
import { ago, dollars, titleOf } from "../text/format";
import { Icon, IconButton } from "../ui/Icon";
import { openSheet } from "../ui/Sheet";
import { Empty, Failure, Loading } from "../ui/states";
import { byProject, placeOf } from "./projects";
import type { Sessions } from "./sessions";

const TYPING_PAUSE_MS = 150;
const STATES = { running: "Running", asking: "Needs you", idle: "", stopped: "Stopped", failed: "Failed" };

function Row({ summary, sessions, now }: { summary: Summary; sessions: Sessions; now: number }) {
  const { id, state, cost, modified, workspace } = summary;
  const { name, worktree } = placeOf(workspace);
  const facts = [worktree, state === "asking" ? name : ago(modified, now), cost > 0 && dollars(cost)];
  return (
    <li>
      <a href={linkTo(id)} aria-current={route.value.session === id ? "page" : undefined}>
        <span class="title">{titleOf(summary)}</span>
        <span class="facts">
          {STATES[state] && <span class={`state ${state}`}>{STATES[state]}</span>}
          {facts.filter(Boolean).join(" · ")}
        </span>
      </a>
      <IconButton
        icon="more"
        label={`Menu of ${titleOf(summary)}`}
        onClick={() => openSheet(<SessionMenu summary={summary} sessions={sessions} />)}
      />
    </li>
  );
}

function List({ sessions }: { sessions: Sessions }) {
  const [, setMinute] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setMinute((minute) => minute + 1), 60_000);
    return () => clearInterval(timer);
  }, []);
  const [shown, problem, next] = [sessions.shown(), sessions.problem.value, sessions.next.value];
  if (problem && shown.length === 0)
    return <Failure title="The list did not load" problem={problem} retry={() => sessions.load()} />;
  if (!sessions.listed.value) return <Loading />;
  if (shown.length === 0 && sessions.query.value.trim()) {
    return (
      <Empty icon="search" title="Nothing found">
        <p>No session has all of these words.</p>
      </Empty>
    );
  }
  if (shown.length === 0) {
    return (
      <Empty icon="list" title="No sessions yet">
        <p>Those that you start here or in a terminal show up here.</p>
      </Empty>
    );
  }
  const group = (key: string, heading: string, members: Summary[]) => (
    <section key={key}>
      <h2 title={key}>{heading}</h2>
      <ul>
        {members.map((summary) => (
          <Row key={summary.id} summary={summary} sessions={sessions} now={Date.now()} />
        ))}
      </ul>
    </section>
  );
  const asking = shown.filter(({ state }) => state === "asking");
  const projects = byProject(shown.filter(({ state }) => state !== "asking"));
  return (
    <>
      {asking.length > 0 && group("", "Waiting for you", asking)}
      {projects.map(([folder, members]) => group(folder, placeOf(folder).name, members))}
      {next !== undefined && (
        <button type="button" class="more" onClick={() => sessions.load(next)}>
          Show older sessions
        </button>
      )}
    </>
  );
}

export function Sidebar({ sessions }: { sessions: Sessions }) {
  const pause = useRef<number | undefined>(undefined);
  const search = (query: string) => {
    sessions.query.value = query;
    clearTimeout(pause.current);
    pause.current = window.setTimeout(() => sessions.load(), TYPING_PAUSE_MS);
  };
  const Brand = route.value.session ? "p" : "h1";
  return (
    // With no session open, the list is all that a phone shows.
    <section class="sidebar" role={route.value.session ? "navigation" : "main"} aria-label="Sessions">
      <div class="brand">
        <img src="/icon.svg" alt="" width="22" height="22" />
        <Brand>pinion</Brand>
        <IconButton icon="settings" label="Settings" onClick={() => openSheet(<SettingsSheet />)} />
      </div>
      <div class="sidebar-tools">
        <label class="search">
          <Icon name="search" />
          <input
            id="search"
            type="search"
            aria-label="Search sessions"
            placeholder="Search"
            autocomplete="off"
            value={sessions.query.value}
            onInput={(event) => search(event.currentTarget.value)}
          />
        </label>
        <button
          type="button"
          class="button primary"
          aria-label="New session"
          onClick={() => openSheet(<NewSessionSheet sessions={sessions} />)}
        >
          <Icon name="add" />
          New
        </button>
      </div>
      {sessions.socket.state.value === "lost" && !route.value.session && (
        <p class="banner" role="status">
          No connection. Trying again…
        </p>
      )}
      <div class="session-list">
        <List sessions={sessions} />
      </div>
    </section>
  );
}

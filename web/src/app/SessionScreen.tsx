import { useEffect, useMemo } from "preact/hooks";
import { Changes } from "../changes/Changes";
import { Conversation } from "../chat/Conversation";
import { Dock } from "../dock/Dock";
import { History } from "../history/History";
import { placeOf } from "../list/projects";
import type { Sessions } from "../list/sessions";
import { Session } from "../session/session";
import { SessionMenu } from "../sheets/SessionMenu";
import { oneLine, plain, titleOf } from "../text/format";
import { Icon, IconButton } from "../ui/Icon";
import { openSheet } from "../ui/Sheet";
import { Failure, Loading } from "../ui/states";
import { linkTo, route, type View } from "./route";
import { countAsking, useTitle } from "./title";

const MAX_ANNOUNCED_CHARS = 2000;
const VIEWS: [View, string][] = [
  ["chat", "Chat"],
  ["changes", "Changes"],
  ["history", "History"],
];

interface Props {
  session: Session;
  sessions: Sessions;
}

function Head({ session, sessions }: Props) {
  const [status, summary] = [session.status.value, sessions.known.value.get(session.id)];
  const title = oneLine(status?.name ?? "") || (summary || status ? titleOf(summary) : "Session");
  useTitle(sessions, plain(session.plugins.title.value) || title);
  return (
    <header class="session-head">
      <div>
        <h1>{title}</h1>
        {status && (
          <p title={status.workspace}>
            <span>{placeOf(status.workspace).name}</span>
            {status.gitBranch && (
              <>
                <Icon name="branch" />
                <span>{status.gitBranch}</span>
              </>
            )}
            {status.remote && (
              <span>
                on {status.remote.name}
                {!status.remote.isConnected && " (disconnected)"}
              </span>
            )}
          </p>
        )}
      </div>
      {summary && (
        <IconButton
          icon="more"
          label="Session menu"
          onClick={() => openSheet(<SessionMenu summary={summary} sessions={sessions} session={session} />)}
        />
      )}
    </header>
  );
}

function Tabs({ session, sessions }: Props) {
  const others = countAsking(sessions) - Number(sessions.known.value.get(session.id)?.state === "asking");
  return (
    <nav class="tabs" aria-label="Views">
      <a href="#list" class="to-list">
        <Icon name="list" />
        Sessions
        {others > 0 && (
          <span class="count">
            {others}
            <span class="unseen"> waiting</span>
          </span>
        )}
      </a>
      {VIEWS.map(([view, label]) => (
        <a key={view} href={linkTo(session.id, view)} aria-current={route.value.view === view ? "page" : undefined}>
          <Icon name={view} />
          {label}
        </a>
      ))}
    </nav>
  );
}

function Body({ session }: { session: Session }) {
  const [phase, { view }] = [session.phase.value, route.value];
  if (phase.name === "refused") {
    return <Failure title="This session cannot be opened" problem={phase.reason} retry={() => session.attach()} />;
  }
  if (!session.status.value) return <Loading />;
  if (view === "changes") return <Changes session={session} />;
  if (view === "history") return <History session={session} />;
  return <Conversation key={session.transcript.value.key} session={session} />;
}

function Announcer({ session }: { session: Session }) {
  return (
    <div class="unseen" aria-live="polite">
      {oneLine(session.announcement.value, MAX_ANNOUNCED_CHARS)}
    </div>
  );
}

export function SessionScreen({ id, sessions }: { id: string; sessions: Sessions }) {
  const session = useMemo(() => new Session(id), [id]);
  useEffect(() => () => session.close(), [session]);
  return (
    <main class="session">
      <Head session={session} sessions={sessions} />
      <Tabs session={session} sessions={sessions} />
      <div class="view">
        <Body session={session} />
      </div>
      <Dock session={session} />
      <Announcer session={session} />
    </main>
  );
}

import { useEffect, useMemo } from "preact/hooks";
import { deviceKey } from "../api/http";
import { Sidebar } from "../list/Sidebar";
import { Sessions } from "../list/sessions";
import { NewSessionSheet } from "../sheets/NewSessionSheet";
import { closeSheet, OpenSheet, openSheet } from "../ui/Sheet";
import { Empty, Loading } from "../ui/states";
import { Toasts } from "../ui/Toasts";
import { route } from "./route";
import { SessionScreen } from "./SessionScreen";
import { SignedOut } from "./SignedOut";
import { useShortcuts } from "./shortcuts";
import { isSigningIn } from "./sign-in";
import { useTitle } from "./title";

function Start({ sessions }: { sessions: Sessions }) {
  useTitle(sessions, "");
  return (
    <aside class="start">
      <Empty icon="chat" title="What shall we work on?">
        <p>Pick a session from the list, or start one. It keeps running when you close this page.</p>
        <button type="button" class="button primary" onClick={() => openSheet(<NewSessionSheet sessions={sessions} />)}>
          Start a session
        </button>
      </Empty>
    </aside>
  );
}

function SignedIn() {
  const sessions = useMemo(() => new Sessions(), []);
  const { session } = route.value;
  useEffect(() => () => sessions.socket.close(), [sessions]);
  useEffect(() => closeSheet, []);
  useShortcuts(sessions);
  return (
    <div class={session ? "app has-session" : "app"}>
      <Sidebar sessions={sessions} />
      {session ? <SessionScreen key={session} id={session} sessions={sessions} /> : <Start sessions={sessions} />}
      <OpenSheet />
      <Toasts />
    </div>
  );
}

export function App() {
  if (isSigningIn.value) return <Loading />;
  return deviceKey.value ? <SignedIn key={deviceKey.value} /> : <SignedOut />;
}

import { route } from "../app/route";
import type { Session } from "../session/session";
import { Composer } from "./Composer";
import { Question } from "./Question";
import { Queued } from "./Queued";
import { Statuses, Widgets } from "./Widgets";

function Banner({ session }: { session: Session }) {
  const phase = session.phase.value;
  if (session.socket.state.value === "lost") {
    return (
      <p class="banner" role="status">
        No connection. What you send goes out once it is back.
        <button type="button" class="link" onClick={() => session.socket.check()}>
          Try now
        </button>
      </p>
    );
  }
  if (phase.name !== "stopped") return null;
  return (
    <p class="banner" role="status">
      {phase.reason}
      <button type="button" class="link" onClick={() => session.attach()}>
        Open it again
      </button>
    </p>
  );
}

/** All that lies below the view. A question shows here in every view, so that the user can look before answering. */
export function Dock({ session }: { session: Session }) {
  const questions = session.plugins.questions.value;
  const [question] = questions;
  const isChat = route.value.view === "chat" && session.phase.value.name !== "refused";
  return (
    <div class={question ? "dock column is-asking" : "dock column"}>
      <Banner session={session} />
      {question && <Question key={question.id} question={question} waiting={questions.length - 1} session={session} />}
      {isChat && (
        <div class="editor">
          <Widgets session={session} placement="aboveEditor" />
          <Queued session={session} />
          <Composer session={session} />
          <Widgets session={session} placement="belowEditor" />
          <Statuses session={session} />
        </div>
      )}
    </div>
  );
}

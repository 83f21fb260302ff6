import type { Command, Permission } from "../api/types";
import type { Session } from "../session/session";
import { compact, dollars, oneLine, revealed } from "../text/format";
import { useAction, useLoaded } from "../ui/hooks";
import { Sheet } from "../ui/Sheet";
import { Loading, Problem } from "../ui/states";

function describe(permission: Permission): string {
  switch (permission.kind) {
    case "read":
      return `Read ${permission.path}`;
    case "write":
      return `Write to ${permission.path}`;
    case "host":
      return `Connect to ${permission.host}`;
    case "fetch":
      return `Fetch from ${permission.url}`;
    case "push":
      return `Push to ${permission.url}`;
    case "gitConfig":
      return `Change ${permission.path}`;
    case "unconfined":
      return `Run ${permission.command.join(" ")} outside the sandbox`;
  }
}

export function DetailsSheet({ session }: { session: Session }) {
  const { problem, run } = useAction();
  const loaded = useLoaded(
    () =>
      Promise.all([
        session.command({ type: "get_session_stats" }),
        session.command({ type: "get_sandbox" }),
        session.command({ type: "get_jobs" }),
      ]),
    [],
  );
  const [stats, sandbox, { jobs = [] } = {}] = loaded.data ?? [];
  const carryOut = (command: Command) => run(() => session.command(command).then(loaded.reload));
  return (
    <Sheet title="Details">
      <Problem text={loaded.problem ?? problem} />
      {!stats && loaded.isLoading && <Loading />}
      {stats && sandbox && (
        <dl class="pairs">
          <dt>Folder</dt>
          <dd>{session.status.value?.workspace}</dd>
          <dt>Session</dt>
          <dd>{stats.sessionId}</dd>
          <dt>Cost</dt>
          <dd>{dollars(stats.cost)}</dd>
          <dt>Tokens</dt>
          <dd>
            {compact(stats.tokens.input)} in, {compact(stats.tokens.output)} out, {compact(stats.tokens.cacheRead)} from
            the cache
          </dd>
          <dt>Context</dt>
          <dd>
            {compact(stats.contextUsage.tokens)} of {compact(stats.contextUsage.contextWindow)} tokens
          </dd>
          <dt>Sandbox</dt>
          <dd>{sandbox.mode}</dd>
        </dl>
      )}
      {sandbox && <h3>What you have allowed</h3>}
      {sandbox?.grants.length === 0 && <p class="muted">Nothing beyond the sandbox's mode.</p>}
      <ul class="rows">
        {sandbox?.grants.map(({ permission, lifetime }) => (
          <li key={describe(permission)}>
            <span>
              {revealed(describe(permission))}
              <small>{lifetime === "project" ? "Always in this project" : "For this session"}</small>
            </span>
            <button type="button" class="button" onClick={() => carryOut({ type: "revoke_sandbox_grant", permission })}>
              Revoke
            </button>
          </li>
        ))}
      </ul>
      {sandbox && <h3>Background jobs</h3>}
      {sandbox && jobs.length === 0 && <p class="muted">There are none.</p>}
      <ul class="rows">
        {jobs.map(({ jobId, command, isRunning }) => (
          <li key={jobId}>
            <span>
              <code>{oneLine(command)}</code>
              <small>{isRunning ? "Running" : "Ended"}</small>
            </span>
            <button type="button" class="button" onClick={() => carryOut({ type: "stop_job", jobId })}>
              {isRunning ? "Stop" : "Remove"}
            </button>
          </li>
        ))}
      </ul>
    </Sheet>
  );
}

// What each record from the server changes.

import type { SessionRecord, UiRequest } from "../api/types";
import { notify } from "../app/notifications";
import { pluginTheme } from "../app/theme";
import { toast } from "../app/toasts";
import { duration, plain } from "../text/format";
import { textOf } from "./messages";
import type { Session } from "./session";
import { Transcript } from "./transcript";

function applyRequest(session: Session, request: UiRequest) {
  const { plugin } = request;
  switch (request.method) {
    case "notify":
      return session.note({ tone: request.notifyType, plugin, text: request.message });
    case "addLines":
      return session.note({ tone: "info", plugin, text: (request.unfolded ?? request.folded ?? []).join("\n") });
    case "visit":
      return session.note({ tone: "info", plugin, text: "Open this page to sign in:", link: request.url });
    case "alert":
      toast(`${plugin}: ${plain(request.text)}`);
      return notify(session.id, `pinion, ${plugin}`, plain(request.text));
    case "set_editor_text":
      session.draft.text.value = request.text;
      session.draft.ownWords.value = request.text ? "" : null;
      return toast(`The plugin ${plugin} wrote into the editor.`);
    case "setTheme":
      pluginTheme.value = request.name;
      return;
    default:
      session.plugins.apply(request);
  }
}

export function applyRecord(session: Session, record: SessionRecord) {
  const { shells, delay } = session;
  const transcript = session.transcript.peek();
  switch (record.type) {
    case "status":
      session.status.value = record;
      break;
    case "offers":
      session.offers.value = record;
      session.plugins.keepOnly([...record.builtinPlugins, ...record.addedPlugins]);
      break;
    case "history":
      session.replaceTranscript(new Transcript(record.messages, 0));
      break;
    case "extension_ui_request":
      applyRequest(session, record);
      break;
    case "message_start":
      delay.value = "";
      if (record.message.role === "assistant") transcript.dropArriving();
      break;
    case "message_update":
      transcript.grow(record.assistantMessageEvent);
      break;
    case "message_end":
      transcript.add(record.message);
      if (record.message.role === "assistant") session.announcement.value = textOf(record.message.content);
      break;
    case "tool_execution_start":
    case "tool_execution_update":
    case "tool_execution_end":
      transcript.track(record);
      break;
    case "agent_settled":
      delay.value = "";
      transcript.dropArriving();
      session.revision.value++;
      break;
    case "shell_start":
      shells.value = [...shells.peek(), { id: record.shellId, command: record.command }];
      break;
    case "shell_update":
      shells.value = shells.peek().map((it) => (it.id === record.shellId ? { ...it, output: record.output } : it));
      break;
    case "shell_end":
      shells.value = shells.peek().filter(({ id }) => id !== record.shellId);
      if (record.execution) transcript.add({ ...record.execution, role: "bashExecution" });
      session.revision.value++;
      break;
    case "auto_retry_start":
    case "summarization_retry_scheduled":
      delay.value = `Trying again after ${duration(record.delayMs)} (${record.attempt} of ${record.maxAttempts})`;
      break;
    case "compaction_start":
      delay.value = "Compacting the conversation";
      break;
    case "compaction_end":
      delay.value = "";
      if (record.errorMessage && !record.aborted) session.note({ tone: "error", text: record.errorMessage });
      break;
    case "cut_short":
      if (record.reason === "limit") session.note({ tone: "warning", text: record.explanation });
      break;
    case "error":
      session.note({ tone: "error", text: record.error });
      break;
    case "extension_error":
      // A hook's failure comes as a notice too.
      if (record.event === "command") session.note({ tone: "error", plugin: record.extensionPath, text: record.error });
      break;
  }
}

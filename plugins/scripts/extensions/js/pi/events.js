// Takes pinion's events to the extension's handlers, and what those return back.
const { about, need } = require("host");
const { describe, guarded, unsupported, warn } = require("errors");
const registry = require("pi/registry");
const { handlers, listeners } = registry;

const HEARD_ONLY = `session_start session_shutdown session_info_changed session_compact session_compact_failed
  session_tree agent_start agent_end agent_settled turn_start turn_end message_start message_update message_end
  tool_execution_start tool_execution_update tool_execution_end after_provider_response provider_stream_event
  model_select thinking_level_select`.split(/\s+/);
const ANSWERED = `input before_agent_start context before_provider_request tool_call tool_result user_bash
  session_before_compact session_before_switch session_before_fork session_before_tree`.split(/\s+/);
/** To turn one of these off would let through what it is there to stop. */
const GUARDS = ["tool_call", "tool_result", "user_bash"];
/** What else has to be heard for an event. */
const SOURCES = {
  before_provider_headers: ["before_provider_request"],
  context_with_system: ["context"],
  agent_before_settle: ["agent_end"],
  resources_discover: [],
  ui_prompt_start: [],
  ui_prompt_end: [],
  turn_start: ["turn_start", "agent_start"],
  turn_end: ["turn_end", "turn_start", "agent_start"],
  message_update: ["message_update", "message_start"],
};
const wanted = new Set(["session_start"]);
let isStarted = false;

function on(name, handler) {
  if (name in SOURCES || HEARD_ONLY.includes(name) || ANSWERED.includes(name)) {
    return registry.subscribe(handlers, name, handler);
  }
  // pi too takes any name, and some extensions listen for events that it has never had.
  if (name === "project_trust") unsupported(`the event ${name}`);
  return () => {};
}

function heard() {
  const own = [...handlers].flatMap(([name, all]) => (all.length > 0 ? (SOURCES[name] ?? [name]) : []));
  return [...new Set([...wanted, ...own, ...(listeners.size > 0 ? ["broadcast"] : [])])];
}

/** For pinion's own side of an API. */
function alsoHear(name) {
  wanted.add(name);
  registry.changed();
}

function turnOff(name) {
  registry.changed();
  return !GUARDS.includes(name) && handlers.delete(name);
}

/** Gives `take` what each handler returns, until that returns true. One that throws does not keep the rest from running. */
async function emit(request, event, take) {
  for (const handler of handlers.get(event.type) ?? []) {
    try {
      if (await take(await handler(event, require("pi/context").forEvent(request)))) return;
    } catch (error) {
      if (GUARDS.includes(event.type)) throw error;
      if (request.error) warn(describe(error));
      else request.error = error;
    }
  }
}

async function handle(request, data) {
  const { name: type } = request;
  // Handlers get the very object, so that each sees what those before have made of it.
  const ask = (event, take) => emit(request, Object.assign(event, { type: event.type ?? type }), take);
  let answer;
  if (type === "broadcast") {
    for (const listener of listeners.get(data.channel) ?? []) guarded(listener, data.data);
  } else if (ANSWERED.includes(type)) {
    answer = await require("pi/answers")[type](data, ask, request);
  } else {
    isStarted ||= type === "session_start";
    if (type === "session_start" && !["startup", "reload"].includes(data.reason)) require("pi/steps").takeOver();
    const event = type === "session_start" ? data : await require("pi/news").enrich(type, data);
    await ask({ ...event, type }, (result) => {
      if (type === "turn_end") require("pi/news").takeBoundary(result ?? undefined);
      if (type === "message_end" && result?.message) throw unsupported("message in a result of message_end");
    });
    if (type === "agent_end") await require("pi/news").beforeSettle(data, ask);
  }
  if (request.error && !answer) throw request.error;
  if (request.error) warn(describe(request.error));
  return answer;
}

/** Tells the extension's handlers while it waits for the user's `answer`. */
function prompting(kind, title, answer) {
  const tell = (type) => emit({}, { type, reason: "ui_prompt", kind, title }, () => false);
  tell("ui_prompt_start");
  return answer.finally(() => void tell("ui_prompt_end"));
}

/** An instance that takes the place of one that failed has missed the start. */
async function ensureStarted() {
  if (isStarted) return;
  await handle({ name: "session_start" }, { reason: "reload" }).catch((error) => warn(describe(error)));
}

async function discoverResources() {
  const request = {};
  await emit(request, { type: "resources_discover", cwd: about.cwd, reason: "startup" }, (found) => {
    const { skillPaths = [], promptPaths = [], themePaths = [] } = found ?? {};
    for (const path of [...skillPaths, ...promptPaths]) need(`read:${path}`);
    registry.additions.skills.push(...skillPaths);
    registry.additions.prompts.push(...promptPaths);
    if (themePaths.length > 0) unsupported("themePaths", "List them under themes in settings.json.");
  });
  if (request.error) warn(describe(request.error));
}

module.exports = { on, heard, alsoHear, turnOff, handle, prompting, ensureStarted, discoverResources };

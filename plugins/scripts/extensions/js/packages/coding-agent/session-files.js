// Finds and reads the files of sessions. Those of an extension's agents are in its private folder.
const { existsSync, readdirSync, readFileSync, statSync } = require("node:fs");
const { agentDir } = require("places");
const { parseSessionEntries } = require("packages/coding-agent/entries");
const { textOf } = require("pi/messages");
const { sessionManager: usersSession } = require("pi/session");

const ROOT = `${agentDir}/sessions`;

const defaultFolder = (cwd) => `${ROOT}/--${cwd.replace(/^\//, "").replace(/[/:]/g, "-")}--`;
const within = (folder) => (existsSync(folder) ? readdirSync(folder).map((name) => `${folder}/${name}`) : []);
const isUsersSession = (path) => path === usersSession.getSessionFile();

/** The header and the entries. An extension cannot open the file of the user's session, and gets it from the host. */
function read(path) {
  if (isUsersSession(path)) return [usersSession.getHeader(), ...usersSession.getEntries()];
  return existsSync(path) ? parseSessionEntries(readFileSync(path, "utf8")) : [];
}

function describe(path) {
  const [header, ...entries] = read(path);
  if (header?.type !== "session") return [];
  const messages = entries.flatMap(({ message }) => message ?? []);
  const said = messages.filter(({ role }) => role === "user" || role === "assistant");
  return {
    path,
    id: header.id,
    cwd: header.cwd,
    name: entries.findLast(({ type }) => type === "session_info")?.name,
    parentSessionPath: header.parentSession,
    created: new Date(header.timestamp),
    modified: statSync(path).mtime,
    messageCount: messages.length,
    firstMessage: textOf(said[0]?.content ?? ""),
    allMessagesText: said.map(({ content }) => textOf(content)).join(" "),
  };
}

/** The newest first. */
const list = (folders = within(ROOT)) =>
  folders
    .flatMap(within)
    .filter((path) => path.endsWith(".jsonl"))
    .flatMap(describe)
    .sort((one, other) => other.modified - one.modified);

module.exports = { defaultFolder, isUsersSession, read, list };

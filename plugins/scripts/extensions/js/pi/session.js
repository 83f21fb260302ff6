// `ctx.sessionManager`: the session's entries, as pi has them.
const { about, now, raw } = require("host");

/** Extensions that run together also own what each has stored alone, under the name of its file or folder. */
const partsOf = (path) => path.slice(about.root.length).split(/\/|\.\w+$/);
const together = require("modules/survey").entries();
const names = new Set([about.name, ...(together.length > 1 ? together.flatMap(partsOf) : [])]);
const read = new Map();

function asUnderPi(entry) {
  const [, owner, type] = /^([^/]+)\/(.*)$/s.exec(entry.customType ?? "") ?? [];
  if (names.has(owner)) entry.customType = type;
  if (entry.message?.role !== "user" || entry.message.customType === undefined) return entry;
  const { message, ...links } = entry;
  const { customType, content, display, details } = message;
  return { ...links, type: "custom_message", customType, content, display, details };
}

/** Each new entry moves the leaf, so they are read again only then. */
function entries(ofBranch) {
  const { leaf } = now("session");
  if (read.get(ofBranch)?.leaf !== leaf) {
    read.set(ofBranch, {
      leaf,
      all: JSON.parse(raw(["entries", ofBranch]))
        .filter(Boolean)
        .map(asUnderPi),
    });
  }
  return read.get(ofBranch).all;
}

/** What `pick` makes of all entries, which is worked out once for each state of the session. */
function derived(pick) {
  const known = new WeakMap();
  return () => known.get(entries(false)) ?? known.set(entries(false), pick(entries(false))).get(entries(false));
}
const byId = derived((all) => new Map(all.map((entry) => [entry.id, entry])));
const labels = derived((all) => new Map(all.filter((it) => it.type === "label").map((it) => [it.targetId, it.label])));

const tree = () => require("packages/coding-agent/entries");
const getBranch = (from) => (from === undefined ? [...entries(true)] : tree().branchTo(from, byId()));

/** Makes `write` give the id of the entry that it adds. */
const written =
  (write) =>
  (...given) => {
    write(...given);
    return now("session").leaf;
  };

const file = () => now("session").more.file ?? undefined;

const sessionManager = {
  getBranch,
  getEntries: () => [...entries(false)],
  getEntry: (id) => byId().get(id),
  getChildren: (id) => entries(false).filter((entry) => entry.parentId === id),
  getLabel: (id) => labels().get(id),
  getLeafId: () => now("session").leaf,
  getLeafEntry: () => entries(true).at(-1),
  getHeader: () => now("session").more.header,
  getCwd: () => about.cwd,
  getSessionId: () => now("session").id,
  getSessionName: () => now("session").name ?? undefined,
  getSessionFile: file,
  getSessionDir: () => file()?.replace(/\/[^/]*$/, "") ?? "",
  isPersisted: () => file() !== undefined,
  getEntryCount: () => entries(false).length,
  getTree: () => tree().treeOf(entries(false)),
  buildContextEntries: () => tree().buildContextEntries(entries(true)),
  buildSessionProjection: () => tree().buildSessionProjection(entries(true)),
  buildSessionContext: () => tree().buildSessionContext(entries(true)),
  // pi's types call it read-only, and extensions write through it all the same.
  appendCustomEntry: written((customType, data) => require("pi/messages").appendEntry(customType, data)),
  appendSessionInfo: written((name) => now("setName", name)),
  appendLabelChange: written((id, label) => now("setLabel", id, label)),
};

module.exports = { sessionManager };

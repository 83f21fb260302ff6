// Reads an extension's modules before they run, to choose its engine and to foresee its rights.
// This is a guess that saves the user questions. It protects nothing: the host checks each use.
const { about, now } = require("host");

const KEY = `survey ${about.path}`;

/** The last outcome, unless one of the extension's own modules has changed. */
function known() {
  const kept = now("recall", KEY);
  return kept?.modules.every(([path, hash]) => now("hash", path) === hash) ? kept : undefined;
}

/** All extensions of the installed package that this one belongs to, if it lists each by its path. */
function siblings() {
  const { resolve, packageAt } = require("modules/resolve");
  const listed = about.root.startsWith(`${about.agentDir}/packages/`) && packageAt(about.root)?.pi?.extensions;
  const paths = Array.isArray(listed) ? listed.map((it) => resolve(`${about.root}/${it}`, about.path, "import")) : [];
  return paths.length > 1 && paths.every(Boolean) && paths.includes(about.path) ? paths : undefined;
}

/** A package's extensions expect their events to reach each other at once. So the first runs them all. */
function survey() {
  const { scan } = require("modules/scan");
  const all = siblings();
  const together = all && scan(all);
  const own = together?.emits ? { ...together, entries: all } : { ...scan([about.path]), entries: [about.path] };
  const kept = own.entries[0] === about.path ? own : { modules: own.modules, rights: [], entries: [] };
  now("keep", KEY, kept);
  return kept;
}

let found;
const outcome = () => {
  found ??= known() ?? survey();
  return found;
};

/** Tells the host of the rights, and returns the engine. */
function prepare() {
  const { needsNode, rights, rightsInNode = [] } = outcome();
  const engine = now("setting", `plugins.${about.name}.engine`) ?? (needsNode ? "node" : "quickjs");
  now("expect", engine === "node" ? [...rights, ...rightsInNode] : rights);
  // The sandbox of Node.js is made from the rights that are held when it starts.
  if (engine === "node") now("requestExpected");
  return engine;
}

module.exports = { prepare, entries: () => outcome().entries };

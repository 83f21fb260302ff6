// `fs.glob`.
const picomatch = require("libraries/glob");
const { absolute, inside } = require("node/fs/paths");
const { look } = require("node/fs/stats");
const { readdir } = require("node/fs/folders").calls;

function glob(patterns, { cwd = ".", exclude = [], withFileTypes = false } = {}) {
  const found = new Map();
  const isListed = Array.isArray(exclude) && picomatch(exclude);
  const isLeftOut = (path, entry) => (isListed ? isListed(path) : exclude(withFileTypes ? entry : path));

  function walk(folder, depth, matches) {
    const place = folder.startsWith("/") ? folder : inside(absolute(cwd), folder);
    if (depth === 0 || look(place)?.kind !== "directory") return;
    for (const entry of readdir(absolute(place), { withFileTypes: true })) {
      const path = folder ? inside(folder, entry.name) : entry.name;
      if (isLeftOut(path, entry)) continue;
      if (matches(path)) found.set(path, entry);
      if (depth > 1 && entry.isDirectory()) walk(path, depth - 1, matches);
    }
  }

  for (const pattern of [patterns].flat().map((it) => it.replace(/^\.\//, ""))) {
    // The walk begins at the last folder whose name has no wildcard.
    const [start] = /^(?:[^*?[{(!]*\/)?/.exec(pattern);
    const depth = pattern.includes("**") ? Number.POSITIVE_INFINITY : pattern.slice(start.length).split("/").length;
    walk(start, depth, picomatch(pattern));
  }
  return [...(withFileTypes ? found.values() : found.keys())];
}

module.exports = { glob };

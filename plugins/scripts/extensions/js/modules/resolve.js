// Finds the file that an import means, as Node and TypeScript do.
const { now, raw } = require("host");

const ENDINGS = ["", ".ts", ".js", ".mts", ".mjs", ".cts", ".cjs", ".tsx", ".json", "/index.ts", "/index.js"];
const packages = new Map();

const parent = (path) => path.slice(0, path.lastIndexOf("/"));

let mayAsk = true;

/** Runs `work`, for which a module outside the extension's folder is an error and no question to the user. */
function withoutAsking(work) {
  mayAsk = false;
  try {
    return work();
  } finally {
    mayAsk = true;
  }
}

function file(path) {
  if (path.endsWith(".node")) return require("node:fs").existsSync(path) ? path : null;
  const typed = /\.[mc]?js$/.test(path) ? [path.replace(/js$/, "ts")] : [];
  return now("find", [path, ...typed, ...ENDINGS.slice(1).map((ending) => path + ending)], mayAsk);
}

function packageAt(folder) {
  if (!packages.has(folder)) {
    const path = now("find", [`${folder}/package.json`], mayAsk);
    packages.set(folder, path && JSON.parse(raw(["source", path])));
  }
  return packages.get(folder);
}

function byCondition(target, conditions) {
  if (typeof target === "string" || !target) return target;
  const choices = Array.isArray(target)
    ? target
    : Object.keys(target).flatMap((key) => (conditions.includes(key) ? [target[key]] : []));
  return choices.map((choice) => byCondition(choice, conditions)).find(Boolean);
}

/** `map` is a package's `exports` or `imports`. */
function mapped(map, key, way) {
  const isByPath = typeof map === "object" && Object.keys(map).some((it) => /^[.#]/.test(it));
  const all = isByPath ? map : { ".": map };
  const pick = (target) => byCondition(target, [way, "node", "default"]) ?? byCondition(target, ["import", "require"]);
  if (key in all) return pick(all[key]);
  for (const pattern of Object.keys(all).sort((one, other) => other.length - one.length)) {
    const [start, end] = pattern.split("*");
    if (end !== undefined && key.startsWith(start) && key.endsWith(end)) {
      return pick(all[pattern])?.replaceAll("*", key.slice(start.length, key.length - end.length));
    }
  }
}

function inPackage(folder, rest, way) {
  const { exports: map, main, module: es } = packageAt(folder) ?? {};
  if (!map) return rest ? file(folder + rest) : (file(`${folder}/${main ?? es ?? "index"}`) ?? file(`${folder}/index`));
  const target = mapped(map, `.${rest}`, way);
  return target && file(`${folder}/${target}`);
}

/** `way` is `import` or `require`. */
function resolve(name, from, way) {
  if (name.startsWith("file:")) return file(require("node:url").fileURLToPath(name));
  if (/^(\/|\.\.?(\/|$))/.test(name)) {
    const path = name.startsWith("/") ? name : `${parent(from)}/${name}`;
    return file(path) ?? inPackage(path, "", way);
  }
  const [, own, rest] = /^((?:@[^/]+\/)?[^/]*)(.*)$/.exec(name);
  for (let folder = parent(from); folder; folder = parent(folder)) {
    if (name.startsWith("#")) {
      const target = packageAt(folder)?.imports && mapped(packageAt(folder).imports, name, way);
      if (target) return resolve(target, `${folder}/`, way);
    } else if (packageAt(`${folder}/node_modules/${own}`) || file(`${folder}/node_modules/${own}/index`)) {
      return inPackage(`${folder}/node_modules/${own}`, rest, way);
    }
  }
}

module.exports = { resolve, packageAt, parent, withoutAsking };

// Runs the extension's modules. The translator has made each a function, so `import` and `require` load all alike.
const { about, raw } = require("host");
const { NEEDS_NODE, lineTables, unsupported } = require("errors");
const { provided } = require("modules/provided");
const { resolve, parent } = require("modules/resolve");

let modules = new Map();
const paths = new Map();
/** The modules that still await something at their top level. */
const unfinished = [];

function pathOf(name, from, way) {
  const key = `${way} ${parent(from)} ${name}`;
  if (!paths.get(key)) paths.set(key, resolve(name, from, way));
  if (paths.get(key)) return paths.get(key);
  const advice = /^[./]/.test(name) ? "" : ". If it is a dependency, run `pinion install FOLDER` to fetch it";
  throw Object.assign(new Error(`Cannot find module ${name}${advice}`), { code: "MODULE_NOT_FOUND" });
}

function evaluate(path) {
  try {
    return globalThis.__evaluate(path);
  } catch (error) {
    throw Object.assign(error, { isPlaced: error.message.includes(path) });
  }
}

function run(path) {
  if (modules.has(path)) return modules.get(path).exports;
  const own = { exports: {}, id: path, filename: path };
  if (path.endsWith(".node")) {
    if (about.engine !== "node") throw unsupported(`the native module ${path}`, NEEDS_NODE);
    process.dlopen(own, path);
    return modules.set(path, own).get(path).exports;
  }
  if (path.endsWith(".json"))
    return modules.set(path, { exports: JSON.parse(raw(["source", path])) }).get(path).exports;
  const { run: body, isEs, lines } = evaluate(path);
  const { exports: all } = own;
  lineTables.set(path, lines);
  modules.set(path, own);
  if (isEs) Object.defineProperty(all, "__esModule", { value: true });
  const exportAll = (other) => {
    for (const key of Object.keys(other).filter((key) => key !== "default" && !(key in all))) {
      Object.defineProperty(all, key, { get: () => other[key], enumerable: true, configurable: true });
    }
  };
  const urlOf = (it) => `file://${encodeURI(it).replace(/[?#]/g, encodeURIComponent)}`;
  const meta = {
    url: urlOf(path),
    filename: path,
    dirname: parent(path),
    resolve: (it) => urlOf(pathOf(it, path, "import")),
  };
  try {
    const imports = [(name) => namespaceOf(name, path), (name) => importModule(String(name), path)];
    const ending = body(all, requireFrom(path), own, path, parent(path), ...imports, all, exportAll, meta);
    if (ending instanceof Promise) unfinished.push(ending);
  } catch (error) {
    modules.delete(path);
    throw error;
  }
  return own.exports;
}

function namespaceOf(name, from) {
  const all = provided(name) ?? run(pathOf(name, from, "import"));
  if (all?.__esModule && "default" in all) return all;
  if (Object(all) !== all) return { default: all };
  const describe = (_, key) => ({ get: () => all[key], enumerable: true, configurable: true });
  const get = (_, key) => (key === "default" ? all : all[key]);
  return new Proxy(
    {},
    { get, has: (_, key) => key in all, ownKeys: () => Object.keys(all), getOwnPropertyDescriptor: describe },
  );
}

async function importModule(name, from) {
  const known = unfinished.length;
  const namespace = namespaceOf(name, from);
  await Promise.all(unfinished.splice(known));
  return namespace;
}

/** Imports a module with a state of its own. Only dependencies are shared. */
function importAnew(path) {
  const outer = modules;
  modules = new Map([...outer].filter(([known]) => known.slice(about.root.length).includes("/node_modules/")));
  try {
    return importModule(path, path);
  } finally {
    modules = outer;
  }
}

function requireFrom(place) {
  const from = String(place).startsWith("file:") ? require("node:url").fileURLToPath(place) : place;
  const load = (name) => provided(name) ?? run(pathOf(name, from, "require"));
  return Object.assign(load, { resolve: (name) => pathOf(name, from, "require"), cache: {} });
}

module.exports = { importModule, importAnew, requireFrom };

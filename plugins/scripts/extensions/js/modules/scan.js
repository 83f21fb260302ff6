// Follows an extension's imports, and looks for signs of what its code does.
const { about, now } = require("host");
const { resolve, withoutAsking } = require("modules/resolve");

/** With more origins than this, an extension is taken to fetch any address. */
const MAX_ORIGINS = 8;
const MAX_MODULES = 5000;
const IMPORTS = ["from ", 'from"', "from'", "import ", 'import"', "import(", "require("];
const IMPORT = /^(?:from|import|require)\s*\(?\s*(["'])([^"'\n]+)\1/;
const PROVIDED = /^(node:|@(earendil-works|mariozechner)\/pi-|undici$|(@sinclair\/)?typebox(\/|$))/;
const ONLY_IN_NODE =
  /^(node:)?(net|tls|dgram|http2|worker_threads|cluster|vm)$|^node:sqlite$|\.node$|^(bindings|node-gyp-build)$/;
const TOOLS = "read|bash|edit|write|grep|find|ls|subagent";
const WRITING = ["write:workspace", "write:temp"];
const AGENT = ["model", "tools:*"];

/** Each sign is a word, a pattern for the text that begins with it, and what follows from a match. */
const ANYWHERE = [
  ["WebAssembly.", /^WebAssembly\.(instantiate|compile|Module)/, () => "node"],
  ["createServer", /^createServer\(/, () => "node"],
  ["fork(", /^fork\(\s*[\w"'`][^)]*\[/, () => "node"],
  ["Atomics.wait(", /^/, () => "node"],
  ["process.dlopen", /^/, () => "node"],
  ["child_process", /^child_process["']/, () => "spawns"],
  ...["writeFile", "appendFile", "createWriteStream", "mkdtemp"].map((word) => [word, /^\w+\(/, () => WRITING]),
];
const IN_OWN_CODE = [
  ...["rmSync(", "unlink", "mkdir"].map((word) => [word, /^\w+\(/, () => WRITING]),
  [".exec(", /^\.exec\(\s*["']([\w./-]+)["']\s*,/, ([, program]) => `process:${program}`],
  ["pi.exec(", /^pi\.exec\(\s*[^\s"']/, () => "process:*"],
  [
    "process.env",
    /^process\.env(?:\.|\[["'])(?!(?:HOME|PWD|TMPDIR|XDG_\w+_HOME|PI_CODING_AGENT_DIR)\b)([A-Za-z_]\w*)/,
    ([, name]) => `env:${name}`,
  ],
  ["_API_KEY", /^/, (_, before) => `env:${/\w*$/.exec(before)}_API_KEY`],
  ['"$', /^"\$\{?([A-Z_][A-Z0-9_]*)\}?"/, ([, name]) => `env:${name}`],
  ...["fetch(", "fetch (", "baseUrl", "undici", "node:http"].map((word) => [word, /^/, () => "fetches"]),
  ...['"', "'", "`"].map((quote) => [
    `${quote}http`,
    /^.(https?:\/\/[\w.-]+(?::\d+)?)["'`/?]/,
    ([, it]) => `origin ${it}`,
  ]),
  ...["sendUserMessage(", "triggerTurn", ".compact(", ".newSession(", ".switchSession(", ".navigateTree(", "ctx.fork("]
    .concat(["ctx.abort(", "ctx.shutdown("])
    .map((word) => [word, /^(?!triggerTurn: false)/, () => "prompt"]),
  ...["setModel(", "setThinkingLevel(", "complete(", "completeSimple", "streamSimple("].map((it) => [
    it,
    /^/,
    () => "model",
  ]),
  ...["createAgentSession", "agentLoop", "new Agent(", "executeTool("].map((word) => [word, /^/, () => AGENT]),
  ['"pi"', /^/, () => "names pi"],
  ["getApiKey", /^getApiKey\w*\(/, () => "has handles"],
  ["create", new RegExp(`^create(${TOOLS})Tool`, "i"), ([, name]) => `tools:${name.toLowerCase()}`],
  ["name:", new RegExp(`^name:\\s*["'](${TOOLS})["']`), ([, name]) => `defines ${name}`],
  ["events.emit(", /^/, () => "emits"],
  ["registerTool", /^/, () => "has tools"],
  ["before_provider_", /^/, () => "rewrite"],
  [".input", /^\.input(\.\w+|\[.+?\]) [+]?= /, () => "rewrite"],
  ...["setEditorComponent", "onTerminalInput", "addAutocompleteProvider", "getEditorText", "pasteToEditor"].map(
    (it) => [it, /^/, () => "input"],
  ),
];

/** Adds a module's signs to `found`, and returns the names that it imports. */
function read(path, signs, found) {
  const names = new Set();
  for (const [before, text] of now("excerpts", path, [...IMPORTS, ...signs.map(([word]) => word)])) {
    const name = IMPORT.exec(text)?.[2];
    if (name && !/(\/\/|\*) *$/.test(before)) names.add(name);
    for (const [word, pattern, outcome] of signs) {
      const match = text.startsWith(word) && pattern.exec(text);
      if (match) for (const sign of [outcome(match, before)].flat()) found.add(sign);
    }
  }
  return names;
}

function follow(name, from) {
  try {
    return PROVIDED.test(name) ? undefined : withoutAsking(() => resolve(name, from, "import"));
  } catch {
    // The module's real import will say what is wrong.
  }
}

function rightsOf(found) {
  const after = (start) => [...found].flatMap((sign) => (sign.startsWith(start) ? sign.slice(start.length) : []));
  const [origins, when] = [after("origin "), (sign, rights) => (found.has(sign) ? rights : [])];
  const isAnywhere = origins.length === 0 || origins.length > MAX_ORIGINS;
  return [
    [...found].filter((sign) => /^(\w+:|(model|prompt|rewrite|input)$)/.test(sign)),
    when("fetches", isAnywhere ? "http:*" : origins.map((origin) => `http:${origin}`)),
    when("fetches", when("has handles", "key:*")),
    when(
      "has tools",
      after("defines ").map((name) => `replace:${name}`),
    ),
    when("spawns", ["process:*", ...when("names pi", AGENT)]),
  ].flat();
}

function scan(entries) {
  const [paths, found, modules] = [new Set(entries), new Set(), []];
  for (const path of paths) {
    const isOwn = !path.slice(about.root.length).includes("/node_modules/");
    if (isOwn) modules.push([path, now("hash", path)]);
    for (const name of read(path, isOwn ? [...ANYWHERE, ...IN_OWN_CODE] : ANYWHERE, found)) {
      if (ONLY_IN_NODE.test(name)) found.add("node");
      const next = paths.size < MAX_MODULES && follow(name, path);
      if (next && !/\.(json|node)$/.test(next)) paths.add(next);
    }
  }
  // In Node.js, the extension's processes have only its own rights.
  const rightsInNode = found.has("spawns") ? WRITING : [];
  return { modules, needsNode: found.has("node"), emits: found.has("emits"), rights: rightsOf(found), rightsInNode };
}

module.exports = { scan };

// `pi` as a program. An extension that starts it gets an agent in its own instance, so with no more than its rights.
const { basename, resolve } = require("node:path");
const { about } = require("host");

const codingAgent = () => require("packages/coding-agent");

/** The arguments for `run`, if this command starts pi. */
function isProgram(file, args = []) {
  const [script, ...rest] = args.map(String);
  if (basename(file) === "pi") return args.map(String);
  if (file !== process.execPath && basename(file) !== "node") return undefined;
  const isEntry = script?.startsWith(`${codingAgent().getPackageDir()}/`) && script.endsWith("/cli.js");
  if (script !== undefined && (script === process.argv[1] || isEntry)) return rest;
  // An extension takes a program of another name for pi built into one file.
  return /^(node|bun)/.test(basename(file)) ? undefined : args.map(String);
}

function sessionOf({ noSession, session, fork, sessionDir, sessionId: id, continue: goesOn }, cwd) {
  const { SessionManager } = codingAgent();
  const folder = sessionDir && resolve(cwd, sessionDir);
  const fileOf = (name) => (/\/|\.jsonl$/.test(name) ? resolve(cwd, name) : SessionManager.findById(cwd, name, folder));
  const source = session ?? fork;
  if (noSession) return SessionManager.inMemory(cwd, { id });
  if (source && !fileOf(source)) throw new Error(`There is no session ${source}.`);
  if (fork) return SessionManager.forkFrom(fileOf(fork), cwd, folder, { id });
  const known = (session ?? id) && fileOf(session ?? id);
  if (known) return SessionManager.open(known, folder, cwd);
  return goesOn ? SessionManager.continueRecent(cwd, folder) : SessionManager.create(cwd, folder, { id });
}

async function start(args, cwd) {
  const { createAgentSessionServices, createAgentSession, resolveCliModel } = codingAgent();
  const { systemPrompt, appendSystemPrompt, noSkills, noContextFiles, tools, excludeTools } = args;
  const paths = { additionalExtensionPaths: args.extensions, additionalSkillPaths: args.skills };
  const resourceLoaderOptions = { ...paths, systemPrompt, appendSystemPrompt, noSkills, noContextFiles };
  const services = await createAgentSessionServices({
    cwd,
    resourceLoaderOptions,
    extensionFlagValues: args.unknownFlags,
  });
  const [fault] = services.resourceLoader.getExtensions().errors;
  if (fault) throw new Error(`The extension ${fault.path} cannot be loaded: ${fault.error}`);
  const wanted = { cliProvider: args.provider, cliModel: args.model ?? args.models?.[0] };
  const { model, thinkingLevel, error } = resolveCliModel({ ...wanted, modelRuntime: services.modelRuntime });
  if (error) throw new Error(error);
  const { session } = await createAgentSession({
    ...services,
    model,
    thinkingLevel: args.thinking ?? thinkingLevel,
    tools,
    excludeTools,
    noTools: (args.noTools && "all") || (args.noBuiltinTools && "builtin") || undefined,
    sessionManager: sessionOf(args, cwd),
  });
  if (args.name) session.setSessionName(args.name);
  return session;
}

async function serve(args, cwd, io) {
  const session = await start(args, cwd);
  const abort = () => void session.abort();
  io.signal?.addEventListener("abort", abort);
  try {
    await session.bindExtensions({ mode: args.mode === "text" ? "print" : args.mode });
    io.signal?.throwIfAborted();
    return await require(args.mode === "rpc" ? "pi/program/rpc" : "pi/program/print").serve(session, args, io);
  } finally {
    io.signal?.removeEventListener("abort", abort);
    await session.abort();
    await session.extensionRunner.emit({ type: "session_shutdown", reason: "quit" });
    session.dispose();
  }
}

/** Gives the exit code. `stdin` is an async iterable of bytes, and `stdout` and `stderr` take text. */
async function run({ args: words, cwd = about.cwd, env, ...io }) {
  try {
    const args = { mode: "text", ...codingAgent().parseArgs(words) };
    const [mistake] = args.diagnostics;
    if (mistake) throw new Error(mistake.message);
    const facts = require("pi/program/facts").of(args);
    if (facts) io.stdout(facts);
    if (facts) return 0;
    if (!args.extensions) return await serve(args, cwd, io);
    return await require("pi/program/environment").within({ cwd, env }, io, (own) => serve(args, cwd, own));
  } catch (error) {
    io.stderr(`${error?.message ?? error}\n`);
    return 1;
  }
}

module.exports = { isProgram, run };

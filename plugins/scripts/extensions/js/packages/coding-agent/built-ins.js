// `createReadTool` and its like: pinion's own tools, for an extension to wrap.
const { about } = require("host");
const { unsupported } = require("errors");
const { builtIn, call } = require("pi/tools");

const quoted = (word) => `'${word.replaceAll("'", "'\\''")}'`;

/** pinion's tools start at the workspace. */
function moved(name, cwd, input, { spawnHook, commandPrefix }) {
  if (name !== "bash")
    return cwd === about.cwd ? input : { ...input, path: require("node:path").resolve(cwd, input.path ?? "") };
  const usual = spawnHook ? { ...process.env } : {};
  const given = { command: [commandPrefix ?? [], input.command].flat().join("\n"), cwd, env: { ...usual } };
  const wanted = spawnHook?.(given) ?? given;
  const settings = Object.entries(wanted.env ?? {})
    .filter(([key, value]) => value !== undefined && value !== usual[key])
    .map(([key, value]) => `export ${quoted(`${key}=${value}`)}`);
  const entering = wanted.cwd === about.cwd ? [] : [`cd ${quoted(wanted.cwd)} || exit`];
  return { ...input, command: [...entering, ...settings, wanted.command].join("\n") };
}

function create(name, cwd = about.cwd, options = {}) {
  const { tool = { name, description: "" }, summary } = builtIn(name) ?? {};
  async function execute(_, input, signal) {
    if (!options.operations) return call(name, moved(name, cwd, input, options), signal);
    const run = require("packages/coding-agent/operations").tools[name];
    if (!run) throw unsupported(`operations for the tool ${name}`);
    const text = await run(
      options.operations,
      { ...input, path: require("node:path").resolve(cwd, input.path ?? "") },
      cwd,
      signal,
    );
    return { content: [{ type: "text", text }] };
  }
  return { ...tool, label: name, promptSnippet: summary, execute };
}

module.exports = { create };

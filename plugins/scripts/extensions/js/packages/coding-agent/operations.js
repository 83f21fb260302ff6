// The tools on an extension's own `operations`, which reach files and commands somewhere else. They take only text.
const { truncateHead, truncateTail } = require("packages/coding-agent/truncation");

async function runThrough(operations, command, cwd, options) {
  const pieces = [];
  const { exitCode } = await operations.exec(command, cwd, {
    ...options,
    onData: (data) => pieces.push(Buffer.from(data)),
  });
  const { content, truncated } = truncateTail(Buffer.concat(pieces).toString());
  return { output: truncated ? `[Earlier output omitted.]\n${content}` : content, exitCode };
}

const textAt = async (operations, path) => Buffer.from(await operations.readFile(path)).toString();

const tools = {
  async bash(operations, { command, timeout }, cwd, signal) {
    const { output, exitCode } = await runThrough(operations, command, cwd, { signal, timeout });
    if (exitCode) throw new Error(`${output}\n[The command exited with code ${exitCode}.]`);
    return output || "(No output.)";
  },
  async read(operations, { path, offset = 1, limit = Number.POSITIVE_INFINITY }) {
    const lines = (await textAt(operations, path)).split("\n");
    const { content, outputLines } = truncateHead(lines.slice(offset - 1, offset - 1 + limit).join("\n"));
    const next = offset + outputLines;
    return next < lines.length ? `${content}\n[There are ${lines.length} lines. Next offset: ${next}.]` : content;
  },
  async write(operations, { path, content }) {
    await operations.mkdir(require("node:path").dirname(path));
    await operations.writeFile(path, content);
    return `Wrote ${path}.`;
  },
  async edit(operations, { path, edits }) {
    let text = await textAt(operations, path);
    for (const [index, { oldText, newText }] of edits.entries()) {
      const parts = text.split(oldText);
      if (parts.length !== 2)
        throw new Error(`Edit ${index + 1} has ${parts.length - 1} matches, expected 1. Nothing was changed.`);
      text = parts.join(newText);
    }
    await operations.writeFile(path, text);
    return `Edited ${path}.`;
  },
  async ls(operations, { path, limit = 500 }) {
    const names = [...(await operations.readdir(path))].sort().slice(0, limit);
    const marked = async (name) => ((await operations.stat(`${path}/${name}`)).isDirectory() ? `${name}/` : name);
    return (await Promise.all(names.map(marked))).join("\n") || "(The folder is empty.)";
  },
  async find(operations, { path, pattern, limit = 1000 }) {
    const found = await operations.glob(pattern, path, { ignore: ["**/node_modules/**", "**/.git/**"], limit });
    return found.map((file) => file.replace(`${path}/`, "")).join("\n") || "(No file matches.)";
  },
};

module.exports = { runThrough, tools };

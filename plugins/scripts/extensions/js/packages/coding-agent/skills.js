// Finds skills, and tells a model of them.
const { existsSync, readdirSync, readFileSync, statSync } = require("node:fs");
const { basename, dirname, resolve } = require("node:path");
const { createSyntheticSourceInfo, parseFrontmatter } = require("packages/coding-agent/helpers");

/** Links can form a cycle. */
const MAX_DEPTH = 8;

const isFolder = (path) => statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;

/** A folder with a SKILL.md is one skill. Only at the top is another Markdown file one too. */
function filesOf(path, depth = 0) {
  if (!isFolder(path)) return depth <= 1 && path.endsWith(".md") && existsSync(path) ? [path] : [];
  if (existsSync(`${path}/SKILL.md`)) return [`${path}/SKILL.md`];
  const names = depth < MAX_DEPTH ? readdirSync(path).filter((name) => !/^(\.|node_modules$)/.test(name)) : [];
  return names.sort().flatMap((name) => filesOf(`${path}/${name}`, depth + 1));
}

const skillAt = (filePath, source, fields) => ({
  name: fields.name ?? basename(dirname(filePath)),
  description: fields.description,
  filePath,
  baseDir: dirname(filePath),
  sourceInfo: createSyntheticSourceInfo(filePath, { source }),
  disableModelInvocation: fields["disable-model-invocation"] === true,
});

/** Of two skills with one name, the first counts. */
function load(paths, source) {
  const [skills, diagnostics] = [new Map(), []];
  for (const path of paths.flatMap((it) => filesOf(it))) {
    try {
      const skill = skillAt(path, source, parseFrontmatter(readFileSync(path, "utf8")).frontmatter);
      if (!skill.description) throw new Error("The skill has no description.");
      if (!skills.has(skill.name)) skills.set(skill.name, skill);
    } catch (error) {
      diagnostics.push({ type: "warning", message: error.message, path });
    }
  }
  return { skills: [...skills.values()], diagnostics };
}

function loadSkills({ cwd, agentDir, skillPaths = [], includeDefaults }) {
  const usual = includeDefaults ? [`${agentDir}/skills`, `${cwd}/.pi/skills`, `${cwd}/.pinion/skills`] : [];
  return load([...usual, ...skillPaths.map((path) => resolve(cwd, path))], "local");
}

function formatSkillsForPrompt(skills) {
  const offered = skills.filter((skill) => !skill.disableModelInvocation);
  const lines = offered.map(({ name, description, filePath }) => `- ${name} (${filePath}): ${description}`);
  return offered.length > 0
    ? `\n\nWhen a task fits one of these skills, read its file first:\n${lines.join("\n")}`
    : "";
}

function parseSkillBlock(text) {
  const [isBlock, name, location, content, rest] =
    /^<skill name="([^"]+)" location="([^"]+)">\n(.*?)\n<\/skill>(?:\n\n(.+))?$/s.exec(text) ?? [];
  return isBlock ? { name, location, content, userMessage: rest?.trim() || undefined } : null;
}

module.exports = {
  skillAt,
  loadSkills,
  loadSkillsFromDir: ({ dir, source }) => load([dir], source),
  formatSkillsForPrompt,
  parseSkillBlock,
};

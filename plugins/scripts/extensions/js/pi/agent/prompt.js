// The system prompt of an extension's agent.
const { formatSkillsForPrompt } = require("packages/coding-agent/skills");

const ROLE = "You are a coding agent. Do the task with your tools, and then answer with what you found or changed.";

/** The parts of the prompt, which a handler of `before_agent_start` can change. */
const promptOptions = (cwd, loader, tools) => ({
  cwd,
  customPrompt: loader.getSystemPrompt(),
  appendSystemPrompt: loader.getAppendSystemPrompt().join("\n\n"),
  contextFiles: [...loader.getAgentsFiles().agentsFiles],
  skills: [...loader.getSkills().skills],
  selectedTools: tools.map(({ name }) => name),
  hiddenTools: [],
  toolSnippets: {},
  toolGuidelines: Object.fromEntries(tools.map(({ name, promptGuidelines = [] }) => [name, promptGuidelines])),
  promptGuidelines: [],
  sections: {},
});

function buildPrompt(options) {
  const { customPrompt, forceSystemPrompt, selectedTools, toolGuidelines, promptGuidelines } = options;
  const guidelines = [...selectedTools.flatMap((name) => toolGuidelines[name] ?? []), ...promptGuidelines];
  const parts = [
    customPrompt ?? [ROLE, ...guidelines.map((line) => `- ${line}`)].join("\n"),
    options.appendSystemPrompt,
    ...options.contextFiles.map(({ path, content }) => `Instructions from ${path}:\n${content}`),
    selectedTools.includes("read") && formatSkillsForPrompt(options.skills).trim(),
    ...Object.values(options.sections),
    `The working directory is ${options.cwd}.`,
  ];
  return forceSystemPrompt ?? parts.filter(Boolean).join("\n\n");
}

module.exports = { promptOptions, buildPrompt };

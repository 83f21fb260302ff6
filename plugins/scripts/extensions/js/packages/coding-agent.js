// What extensions commonly import from pi-coding-agent.
const { about } = require("host");

const TOOLS = ["Read", "Write", "Edit", "Bash", "Grep", "Find", "Ls"];
const queues = new Map();

function withFileMutationQueue(path, work) {
  const turn = (queues.get(path) ?? Promise.resolve()).then(work, work);
  const forget = () => queues.get(path) === turn && queues.delete(path);
  queues.set(path, turn);
  turn.then(forget, forget);
  return turn;
}

function parseFrontmatter(content) {
  const text = content.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
  const [, head, body] = /^---\n(.*?)\n?^---(.*)/ms.exec(text.startsWith("---") ? text : "") ?? [];
  return head === undefined
    ? { frontmatter: {}, body: text }
    : { frontmatter: require("libraries/yaml").parse(head) ?? {}, body: body.trim() };
}

const ofTool = (tool) => {
  const name = tool.toLowerCase();
  const create = (cwd, options) => require("packages/coding-agent/built-ins").create(name, cwd, options);
  return [
    [`create${tool}Tool`, create],
    [`create${tool}ToolDefinition`, create],
    [`is${tool}ToolResult`, (event) => event.toolName === name],
  ];
};

const own = {
  ...Object.fromEntries(TOOLS.flatMap(ofTool)),
  /** That of the API which this follows. */
  VERSION: "1.10.0",
  /** The project's folder, which can have either name. */
  get CONFIG_DIR_NAME() {
    return require("node/files").exists(".pinion") ? ".pinion" : ".pi";
  },
  getAgentDir: () => about.agentDir,
  defineTool: (tool) => tool,
  isToolCallEventType: (name, event) => event.toolName === name,
  withFileMutationQueue,
  parseFrontmatter,
  stripFrontmatter: (content) => parseFrontmatter(content).body,
};

module.exports = require("packages/lazy").withParts(own, {
  "coding-agent/truncation": "DEFAULT_MAX_BYTES DEFAULT_MAX_LINES formatSize truncateHead truncateTail truncateLine",
  "coding-agent/conversation": "convertToLlm serializeConversation buildSessionContext estimateTokens",
  "coding-agent/look": `DynamicBorder BorderedLoader getMarkdownTheme getSelectListTheme getSettingsListTheme keyHint keyText
    rawKeyHint formatReadLineRange`,
});

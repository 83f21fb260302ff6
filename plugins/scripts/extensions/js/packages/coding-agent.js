// pi-coding-agent: pinion's own versions of its exports.
const { about } = require("host");
const { stub } = require("errors");

const TOOLS = ["Read", "Write", "Edit", "Bash", "Grep", "Find", "Ls"];
/**
 * By the reason, what pinion lacks. `createCodemodeExtension`, `createMcpExtension` and `createToolSearchExtension`
 * are not even here, since extensions look for them and go on without.
 */
const LACKING = {
  "It is internal to pi's interface.": `InteractiveMode ArminComponent FooterComponent LoginDialogComponent
    ModelSelectorComponent OAuthSelectorComponent SessionSelectorComponent SettingsSelectorComponent
    ShowImagesSelectorComponent ThemeSelectorComponent TreeSelectorComponent`,
  "Use createAgentSession, or start `pi` with child_process.": `AgentSessionRuntime createAgentSessionRuntime main
    RpcClient runPrintMode runRpcMode`,
  "pinion does not run on Windows.": `createLocalPowerShellOperations createPowerShellTool
    createPowerShellToolDefinition getPowerShellConfig`,
  "Only the user can trust a project.": "ProjectTrustStore hasTrustRequiringProjectResources",
  "pinion reads only the current format of sessions.": "migrateSessionEntries",
};
const PARTS = {
  "packages/coding-agent/compaction": `DEFAULT_COMPACTION_SETTINGS calculateContextTokens collectEntriesForBranchSummary
    compact findCutPoint findTurnStartIndex generateBranchSummary generateSummary generateSummaryWithUsage
    getLastAssistantUsage prepareBranchEntries shouldCompact`,
  "packages/coding-agent/conversation": "convertToLlm serializeConversation estimateTokens",
  "packages/coding-agent/dialogs": `ExtensionEditorComponent ExtensionInputComponent ExtensionSelectorComponent
    ThinkingSelectorComponent UserMessageSelectorComponent`,
  "packages/coding-agent/diff": "generateDiffString generateUnifiedPatch renderDiff",
  "packages/coding-agent/editor": "CustomEditor",
  "packages/coding-agent/entries": `CURRENT_SESSION_VERSION buildContextEntries buildSessionContext
    buildSessionProjection getLatestCompactionEntry parseSessionEntries sessionEntryToContextMessages`,
  "packages/coding-agent/frames": "BorderedLoader DynamicBorder truncateToVisualLines",
  "packages/coding-agent/helpers": `createSyntheticSourceInfo formatReadLineRange parseFrontmatter stripFrontmatter
    withFileMutationQueue`,
  "packages/coding-agent/highlight": "getLanguageFromPath highlightCode",
  "packages/coding-agent/images": "convertToPng detectSupportedImageMimeTypeFromFile formatDimensionNote resizeImage",
  "packages/coding-agent/look": `getMarkdownTheme getSelectListTheme getSettingsListTheme initTheme keyHint keyText
    rawKeyHint`,
  "packages/coding-agent/model-runtime": "ModelRegistry ModelRuntime resolveCliModel resolveModelScopeWithDiagnostics",
  "packages/coding-agent/resources": "DefaultPackageManager DefaultResourceLoader loadProjectContextFiles",
  "packages/coding-agent/session-manager": "SessionManager",
  "packages/coding-agent/settings": "SettingsManager",
  "packages/coding-agent/shell": "copyToClipboard createLocalBashOperations getShellConfig",
  "packages/coding-agent/skills": "formatSkillsForPrompt loadSkills loadSkillsFromDir parseSkillBlock",
  "packages/coding-agent/transcript": `AssistantMessageComponent BashExecutionComponent BranchSummaryMessageComponent
    CompactionSummaryMessageComponent CustomMessageComponent SkillInvocationMessageComponent ToolExecutionComponent
    UserMessageComponent`,
  "packages/coding-agent/truncation": `DEFAULT_MAX_BYTES DEFAULT_MAX_LINES formatSize truncateHead truncateLine
    truncateTail`,
  "pi/agent/create": "createAgentSession createAgentSessionFromServices createAgentSessionServices",
  "pi/agent/extensions": "createExtensionRuntime discoverAndLoadExtensions",
  "pi/agent/runner": "ExtensionRunner wrapRegisteredTool wrapRegisteredTools",
  "pi/agent/session": "AgentSession",
  "pi/bus": "createEventBus",
  "pi/program/arguments": "parseArgs",
  "pi/theme": "Theme",
};

const createTool = (name, cwd, options) => require("packages/coding-agent/built-ins").create(name, cwd, options);
const toolSet = (names) => (cwd, options) => names.map((name) => createTool(name, cwd, options?.[name]));

function ofTool(tool) {
  const name = tool.toLowerCase();
  const create = (cwd, options) => createTool(name, cwd, options);
  return [
    [`create${tool}Tool`, create],
    [`create${tool}ToolDefinition`, create],
    [`is${tool}ToolResult`, (event) => event.toolName === name],
  ];
}

const getAgentDir = () => require("places").agentDir;
/** pinion is one file, so this is only a place that no other package has. */
const getPackageDir = () => `${getAgentDir()}/pi-coding-agent`;

const own = {
  ...Object.fromEntries(TOOLS.flatMap(ofTool)),
  createCodingTools: toolSet(["read", "bash", "edit", "write"]),
  createReadOnlyTools: toolSet(["read", "grep", "find", "ls"]),
  defineTool: (tool) => tool,
  isToolCallEventType: (name, event) => event.toolName === name,
  isPowerShellToolResult: (event) => event.toolName === "powershell",

  /** That of the API which this follows. */
  VERSION: "1.10.0",
  SHELL_COMMAND_ENV_VAR: "PI_BASH_COMMAND",
  VIRTUAL_MODEL_STATE_ENTRY: "pi.virtual-model-state",
  /** The project's folder, which can have either name. */
  get CONFIG_DIR_NAME() {
    return require("node:fs").existsSync(`${about.cwd}/.pinion`) ? ".pinion" : ".pi";
  },
  getAgentDir,
  getPackageDir,
  getDocsPath: () => `${getPackageDir()}/docs`,
  getExamplesPath: () => `${getPackageDir()}/examples`,
  getReadmePath: () => `${getPackageDir()}/README.md`,

  /** pinion's credentials are never an extension's to read. `getApiKeyAndHeaders` gives a handle. */
  readStoredCredential: () => undefined,
  CredentialSynchronizationError: class extends Error {},
};

const { withParts } = require("packages/lazy");
withParts(own, LACKING, (advice) => new Proxy({}, { get: (_, name) => stub(name, advice) }));
module.exports = withParts(own, PARTS, require);

// `SettingsManager`. The global settings are those in the extension's private folder, since pinion's can hold keys.
const { existsSync, mkdirSync, readFileSync, writeFileSync } = require("node:fs");
const { dirname } = require("node:path");
const { now } = require("host");

/** For each `getNAME` and `setNAME`: the setting, and its default. */
const SETTINGS = {
  AutocompleteMaxVisible: ["autocompleteMaxVisible", 5],
  BlockImages: ["images.blockImages", false],
  CodeBlockIndent: ["markdown.codeBlockIndent", "  "],
  CompactionEnabled: ["compaction.enabled", true],
  CompactionKeepRecentTokens: ["compaction.keepRecentTokens", 20_000],
  CompactionReserveTokens: ["compaction.reserveTokens", 16_384],
  DefaultModel: ["defaultModel"],
  DefaultProvider: ["defaultProvider"],
  DefaultThinkingLevel: ["defaultThinkingLevel"],
  DefaultTools: ["defaultTools"],
  EditorPaddingX: ["editorPaddingX", 0],
  EnabledModels: ["enabledModels"],
  EnableSkillCommands: ["enableSkillCommands", true],
  ExtensionPaths: ["extensions", []],
  ExternalEditorCommand: ["externalEditor", "nano"],
  FollowUpMode: ["followUpMode", "one-at-a-time"],
  HideThinkingBlock: ["hideThinkingBlock", false],
  HttpIdleTimeoutMs: ["httpIdleTimeoutMs", 300_000],
  ImageAutoResize: ["images.autoResize", true],
  NpmCommand: ["npmCommand"],
  OutputPad: ["outputPad", 1],
  Packages: ["packages", []],
  PromptTemplatePaths: ["prompts", []],
  QuietStartup: ["quietStartup", false],
  RetryEnabled: ["retry.enabled", true],
  SessionDir: ["sessionDir"],
  ShellCommandPrefix: ["shellCommandPrefix"],
  ShellPath: ["shellPath"],
  ShowImages: ["terminal.showImages", true],
  SkillPaths: ["skills", []],
  SteeringMode: ["steeringMode", "one-at-a-time"],
  Theme: ["theme"],
  ThemePaths: ["themes", []],
  ThemeSetting: ["theme"],
  ThinkingBudgets: ["thinkingBudgets"],
  Transport: ["transport", "auto"],
};

const isTable = (value) => Object(value) === value && !Array.isArray(value);

function merged(base, over) {
  const both = ([key, value]) => [key, isTable(base[key]) && isTable(value) ? merged(base[key], value) : value];
  return { ...base, ...Object.fromEntries(Object.entries(over).map(both)) };
}

/** A storage gives `change` the text of a scope, and keeps what that returns. */
const onFiles = (paths) => ({
  withLock(scope, change) {
    const text = change(existsSync(paths[scope]) ? readFileSync(paths[scope], "utf8") : undefined);
    if (text === undefined) return;
    mkdirSync(dirname(paths[scope]), { recursive: true });
    writeFileSync(paths[scope], text);
  },
});

const inMemory = (texts) => ({
  withLock(scope, change) {
    texts[scope] = change(texts[scope]) ?? texts[scope];
  },
});

/** A run that only asks for flags has no session, and trusts no project. */
function isTrusted() {
  try {
    return now("session").more.isTrusted;
  } catch {
    return false;
  }
}

class SettingsManager {
  #storage;
  #isTrusted;
  #overrides = {};
  #errors = [];

  constructor(storage, { projectTrusted = isTrusted() } = {}) {
    [this.#storage, this.#isTrusted] = [storage, projectTrusted];
  }

  static create(cwd, agentDir = require("places").agentDir, options = {}) {
    const project = `${cwd}/${require("packages/coding-agent").CONFIG_DIR_NAME}/settings.json`;
    return new SettingsManager(onFiles({ global: `${agentDir}/settings.json`, project }), options);
  }

  static inMemory = (settings = {}, options = {}) =>
    new SettingsManager(inMemory({ global: JSON.stringify(settings) }), options);
  static fromStorage = (storage, options) => new SettingsManager(storage, options);

  #read(scope) {
    let settings = {};
    try {
      this.#storage.withLock(scope, (text = "{}") => {
        settings = JSON.parse(text);
      });
    } catch (error) {
      if (!this.#errors.some((known) => known.scope === scope)) this.#errors.push({ scope, error });
    }
    return isTable(settings) ? settings : {};
  }

  /** Changes the global settings. */
  change(changes) {
    this.#storage.withLock("global", (text = "{}") => JSON.stringify(merged(JSON.parse(text), changes), null, 2));
  }

  applyOverrides(overrides) {
    this.#overrides = merged(this.#overrides, overrides);
  }

  setProjectTrusted(isTrusted) {
    this.#isTrusted = isTrusted;
  }

  isProjectTrusted = () => this.#isTrusted;
  getGlobalSettings = () => this.#read("global");
  getProjectSettings = () => (this.#isTrusted ? this.#read("project") : {});
  getSettings = () => [this.getGlobalSettings(), this.getProjectSettings(), this.#overrides].reduce(merged);
  drainErrors = () => this.#errors.splice(0);
  setDefaultModelAndProvider = (defaultProvider, defaultModel) => this.change({ defaultProvider, defaultModel });
  getRetrySettings = () => ({ enabled: true, maxRetries: 3, baseDelayMs: 2000, ...this.getSettings().retry });
  getProviderRetrySettings = () => ({ maxRetryDelayMs: 60_000, ...this.getSettings().retry?.provider });
  getCompactionSettings = () => ({
    ...require("packages/coding-agent/compaction").DEFAULT_COMPACTION_SETTINGS,
    ...this.getSettings().compaction,
  });

  // Each setting is read when it is asked for, and written when it is set.
  async reload() {}
  async flush() {}
}

for (const [name, [path, fallback]] of Object.entries(SETTINGS)) {
  const keys = path.split(".");
  Object.assign(SettingsManager.prototype, {
    [`get${name}`]() {
      return keys.reduce((table, key) => table?.[key], this.getSettings()) ?? fallback;
    },
    [`set${name}`](value) {
      this.change(keys.reduceRight((inner, key) => ({ [key]: inner }), value));
    },
  });
}

module.exports = { SettingsManager };

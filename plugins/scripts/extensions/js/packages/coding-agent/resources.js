// `DefaultResourceLoader`: the instructions, skills and extensions of an extension's agent.
const { existsSync, readFileSync, statSync } = require("node:fs");
const { dirname, resolve } = require("node:path");
const { about, now } = require("host");
const { stubs, unsupported } = require("errors");
const { createExtensionRuntime, loadExtensions } = require("pi/agent/extensions");
const { loadSkills, skillAt } = require("packages/coding-agent/skills");

const isFile = (path) => existsSync(path) && statSync(path).isFile();

/** A folder that the extension cannot read has none. */
function loadProjectContextFiles({ cwd, agentDir }) {
  const folders = [resolve(cwd)];
  while (folders[0] !== "/") folders.unshift(dirname(folders[0]));
  const paths = [agentDir ?? [], folders].flat().flatMap((folder) => {
    const choices = ["AGENTS.override.md", "AGENTS.md", "CLAUDE.md"].map((name) => resolve(folder, name));
    return choices.find(isFile) ?? [];
  });
  return [...new Set(paths)].map((path) => ({ path, content: readFileSync(path, "utf8") }));
}

const skillsOfSession = () =>
  now("commands")
    .filter(({ source }) => source === "skill")
    .map(({ name, description, path }) => skillAt(path, "local", { name: name.replace(/^skill:/, ""), description }));

/** It loads only the extensions that it is given. The user's others have rights of their own, and stay in their session. */
class DefaultResourceLoader {
  /** Whether `reload` has run. */
  loaded = false;
  #options;
  #skillPaths;
  #found = { extensions: { extensions: [], errors: [], runtime: createExtensionRuntime() } };

  constructor(options) {
    this.#options = { cwd: about.cwd, ...options };
    this.#skillPaths = [...(options?.additionalSkillPaths ?? [])];
  }

  /** What an option such as `skillsOverride` makes of it. */
  #overridden(kind, found) {
    const override = this.#options[`${kind}Override`];
    return override ? override(found) : found;
  }

  #loadSkills() {
    const { skills, diagnostics } = loadSkills({ cwd: this.#options.cwd, skillPaths: this.#skillPaths });
    const usual = this.#options.noSkills ? [] : skillsOfSession();
    const others = usual.filter(({ name }) => !skills.some((skill) => skill.name === name));
    this.#found.skills = this.#overridden("skills", { skills: [...skills, ...others], diagnostics });
  }

  async reload() {
    const { cwd, eventBus, additionalExtensionPaths = [], extensionFactories = [], noContextFiles } = this.#options;
    const { systemPrompt, appendSystemPrompt = [] } = this.#options;
    const textOf = (given) => {
      const isPath = given && given.length < 1024 && !given.includes("\n") && isFile(resolve(cwd, given));
      return isPath ? readFileSync(resolve(cwd, given), "utf8") : given;
    };
    const found = {
      extensions: await loadExtensions([...additionalExtensionPaths, ...extensionFactories], cwd, eventBus),
      prompts: { prompts: [], diagnostics: [] },
      themes: { themes: [], diagnostics: [] },
      agentsFiles: { agentsFiles: noContextFiles ? [] : loadProjectContextFiles(this.#options) },
      systemPrompt: textOf(systemPrompt),
      appendSystemPrompt: [appendSystemPrompt].flat().map(textOf),
    };
    for (const [kind, value] of Object.entries(found)) this.#found[kind] = this.#overridden(kind, value);
    this.#loadSkills();
    this.loaded = true;
  }

  extendResources({ skillPaths = [] }) {
    this.#skillPaths.push(...skillPaths.map(({ path }) => path));
    this.#loadSkills();
  }

  getExtensions = () => this.#found.extensions;
  getSkills = () => this.#found.skills ?? { skills: [], diagnostics: [] };
  getPrompts = () => this.#found.prompts ?? { prompts: [], diagnostics: [] };
  getThemes = () => this.#found.themes ?? { themes: [], diagnostics: [] };
  getAgentsFiles = () => this.#found.agentsFiles ?? { agentsFiles: [] };
  getSystemPrompt = () => this.#found.systemPrompt;
  getAppendSystemPrompt = () => this.#found.appendSystemPrompt ?? [];
  getSystemPromptSource = () => undefined;
  getAppendSystemPromptSources = () => [];
}

const ONLY_THE_USER = "Only the user installs packages, with `pinion install`.";

/** It finds extensions in files that are there already. */
class DefaultPackageManager {
  constructor({ cwd }) {
    const changes = "install installAndPersist remove removeAndPersist update addSourceToSettings resolve";
    Object.assign(this, { cwd }, stubs("DefaultPackageManager", changes, ONLY_THE_USER));
  }

  async resolveExtensionSources(sources) {
    const extensions = sources.flatMap((source) => {
      if (/^\w+:/.test(source)) throw unsupported(`DefaultPackageManager to fetch ${source}`, ONLY_THE_USER);
      const [root, manifest] = [resolve(this.cwd, source), resolve(this.cwd, source, "package.json")];
      const listed = isFile(manifest) ? JSON.parse(readFileSync(manifest, "utf8")).pi?.extensions : undefined;
      const metadata = { source, scope: "temporary", origin: listed ? "package" : "top-level" };
      const paths = (listed ?? ["."]).map((path) => resolve(root, path)).filter(existsSync);
      return paths.map((path) => ({ path, enabled: true, metadata }));
    });
    return { extensions, skills: [], prompts: [], themes: [] };
  }

  listConfiguredPackages = () => [];
  getInstalledPath = () => undefined;
}

module.exports = { DefaultResourceLoader, DefaultPackageManager, loadProjectContextFiles };

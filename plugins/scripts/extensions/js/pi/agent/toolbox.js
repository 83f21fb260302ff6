// The tools of an extension's agent: pinion's, those that it is given, and those of its own extensions.
const { create } = require("packages/coding-agent/built-ins");
const { builtIn, callable } = require("pi/tools");

const DEFAULT = ["read", "bash", "edit", "write"];
const SPARE = ["grep", "find", "ls"];

const isModifier = (name) => /^[+-]/.test(name);
const patternOf = (name) => new RegExp(`^${name.replace(/[^\w*]/g, "\\$&").replaceAll("*", ".*")}$`);
const matches = (patterns, name) => patterns.some((pattern) => patternOf(pattern).test(name));

/** A tool of the user's session, such as another extension's, is there only for an agent that names it. */
const namedOfSession = (names) => callable().filter(({ name }) => names.includes(name));

class Toolbox {
  /** For each tool that was turned on or off since the start, which it is. */
  #choices = new Map();

  constructor(cwd, runner, { tools, excludeTools = [], noTools, customTools = [] }) {
    const modifiers = tools?.length > 0 && tools.every(isModifier) ? tools : undefined;
    for (const modifier of modifiers ?? []) this.#choices.set(modifier.slice(1), modifier.startsWith("+"));
    const allowed = modifiers ? undefined : (tools ?? (noTools === "all" ? [] : undefined));
    const builtIns = [...DEFAULT, ...SPARE].filter(builtIn).map((name) => ({
      ...create(name, cwd),
      defaultActive: !noTools && DEFAULT.includes(name),
    }));
    const of = (source) => (definition) => ({ definition, sourceInfo: { source, path: `<${source}>` } });
    const fixed = [...namedOfSession(allowed ?? []).map(of("extension")), ...builtIns.map(of("builtin"))];
    Object.assign(this, { runner, allowed, excludeTools, fixed, custom: customTools.map(of("sdk")) });
  }

  /** Each with its `definition` and `sourceInfo`. Of two with one name, the later counts. */
  all() {
    const all = [...this.fixed, ...this.runner.getAllRegisteredTools(), ...this.custom];
    const isKept = ({ definition: { name } }) =>
      matches(this.allowed ?? ["*"], name) && !matches(this.excludeTools, name);
    return [...new Map(all.filter(isKept).map((tool) => [tool.definition.name, tool])).values()];
  }

  active() {
    const isOnAtStart = ({ exposure = "direct", defaultActive = true }) =>
      ["direct", "model-only"].includes(exposure) && (defaultActive || this.allowed !== undefined);
    return this.all().filter(({ definition }) => this.#choices.get(definition.name) ?? isOnAtStart(definition));
  }

  activate(names) {
    for (const { definition } of this.all()) this.#choices.set(definition.name, names.includes(definition.name));
  }
}

module.exports = { Toolbox };

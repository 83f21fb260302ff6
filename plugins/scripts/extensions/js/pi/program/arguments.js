// Reads the arguments of the program `pi`.
const LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];
const SHORT = {
  "-c": "--continue",
  "-e": "--extension",
  "-h": "--help",
  "-n": "--name",
  "-nbt": "--no-builtin-tools",
  "-nc": "--no-context-files",
  "-ne": "--no-extensions",
  "-np": "--no-prompt-templates",
  "-ns": "--no-skills",
  "-nt": "--no-tools",
  "-p": "--print",
  "-r": "--resume",
  "-t": "--tools",
  "-v": "--version",
  "-xt": "--exclude-tools",
};
const flags = (names) => names.split(/\s+/).map((name) => `--${name}`);
const SWITCHES = flags(`continue resume help version print offline verbose approve no-approve no-session no-tools
  no-builtin-tools no-extensions no-mcp no-skills no-prompt-templates no-themes no-context-files`);
const VALUES = flags("provider model api-key system-prompt thinking mode name session session-id fork session-dir");
const LISTS = flags("models tools exclude-tools");
/** Each of these can be given many times, and fills the field that is named here. */
const REPEATED = {
  "--append-system-prompt": "appendSystemPrompt",
  "--extension": "extensions",
  "--skill": "skills",
  "--prompt-template": "promptTemplates",
  "--theme": "themes",
};
const CHOICES = { "--mode": ["text", "json", "rpc"], "--thinking": LEVELS };
const FLAGS = [...SWITCHES, ...VALUES, ...LISTS, ...Object.keys(REPEATED), "--list-models"];

const fieldOf = (flag) => flag.slice(2).replace(/-(.)/g, (_, letter) => letter.toUpperCase());

function parseArgs(given) {
  const args = { messages: [], fileArgs: [], unknownFlags: new Map(), resumeFlags: [], diagnostics: [] };
  const words = [...given];
  const complain = (message) => args.diagnostics.push({ type: "error", message });
  const takeText = (word) => (word.startsWith("@") ? args.fileArgs.push(word.slice(1)) : args.messages.push(word));
  const optionalValue = () => (words.length > 0 && !/^[-@]/.test(words[0]) ? words.shift() : true);
  const takeValue = (flag, value = words.shift()) => {
    if (value === undefined) complain(`${flag} needs a value.`);
    else if (CHOICES[flag]?.includes(value) === false) complain(`${flag} must be one of ${CHOICES[flag].join(", ")}.`);
    else if (flag in REPEATED) args[REPEATED[flag]] = [...(args[REPEATED[flag]] ?? []), value];
    else args[fieldOf(flag)] = LISTS.includes(flag) ? (value.match(/[^,\s]+/g) ?? []) : value;
  };
  while (words.length > 0) {
    const word = words.shift();
    const [, flag, value] = /^(--[\w-]+)(?:=(.*))?$/s.exec(Object.hasOwn(SHORT, word) ? SHORT[word] : word) ?? [];
    if (word === "--") words.splice(0).forEach(takeText);
    else if (!flag && /^-\w+$/.test(word)) complain(`Unknown option ${word}.`);
    else if (!flag) takeText(word);
    else if (SWITCHES.includes(flag)) args[fieldOf(flag)] = true;
    else if (flag === "--list-models") args.listModels = value ?? optionalValue();
    else if (FLAGS.includes(flag)) takeValue(flag, value);
    else args.unknownFlags.set(flag.slice(2), value ?? optionalValue());
  }
  return args;
}

module.exports = { parseArgs, FLAGS, LEVELS };

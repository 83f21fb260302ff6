// Fills the editor's menu from the extension's autocomplete providers, and from its commands' `getArgumentCompletions`.
const { commands } = require("pi/registry");
const { send } = require("pi/editor/link");

const TRIGGERS = ["@", "#"];
let asking;
/** The innermost provider offers nothing, since pinion completes paths and commands itself. */
let provider = {
  getSuggestions: async () => null,
  shouldTriggerFileCompletion: () => true,
  applyCompletion(lines, cursorLine, cursorCol, { value }, prefix) {
    const start = lines[cursorLine].slice(0, cursorCol - prefix.length) + value;
    return {
      lines: lines.with(cursorLine, start + lines[cursorLine].slice(cursorCol)),
      cursorLine,
      cursorCol: start.length,
    };
  },
};

function addProvider(wrap) {
  provider = wrap(provider);
  TRIGGERS.push(...(provider.triggerCharacters ?? []));
}

/** A draft as pi-tui has it: the lines, and the cursor's line and column. */
function positionOf({ before, after }) {
  const lines = before.split("\n");
  return [(before + after).split("\n"), lines.length - 1, lines.at(-1).length];
}

const textBefore = (lines, line, column) => [...lines.slice(0, line), lines[line].slice(0, column)].join("\n");

async function ofProvider(draft, signal) {
  if (!TRIGGERS.includes(draft.before.split(/\s/).at(-1)[0])) return [];
  const { items = [], prefix } = (await provider.getSuggestions(...positionOf(draft), { signal })) ?? {};
  return items.map((item) => {
    const { lines, cursorLine, cursorCol } = provider.applyCompletion(...positionOf(draft), item, prefix);
    return { ...item, before: textBefore(lines, cursorLine, cursorCol) };
  });
}

async function ofCommand(name, words) {
  const items = (await commands.get(name)?.getArgumentCompletions?.(words)) ?? [];
  return items.map((item) => ({ ...item, before: `/${name} ${item.value}` }));
}

async function suggest(draft) {
  asking?.abort();
  asking = new AbortController();
  const [, name, words] = /^\/(\S+) (.*)$/.exec(draft.before) ?? [];
  const found = await (name ? ofCommand(name, words) : ofProvider(draft, asking.signal));
  const all = found.map(({ value, label = value, description, before }) => ({ label, description, before }));
  if (all.length > 0) send({ kind: "suggestions", draft, all });
}

module.exports = { addProvider, positionOf, textBefore, suggest };

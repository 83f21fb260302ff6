// Components that show messages and tool calls, for an extension that draws a conversation of its own.
const { guarded } = require("errors");
const { theme } = require("pi/theme");
const { textOf } = require("pi/messages");
const { getMarkdownTheme, keyHint, keyText } = require("packages/coding-agent/look");
const { Container, Markdown, Text } = require("packages/tui");

const FOLDED_LINES = 10;

/** Its children are made anew, by `parts`, when it is drawn after a change. */
class Block extends Container {
  #isStale = true;

  constructor(facts) {
    super();
    this.facts = { expanded: false, ...facts, outputPad: facts.outputPad ?? 1 };
  }

  change(facts) {
    Object.assign(this.facts, facts);
    this.#isStale = true;
  }

  setExpanded(expanded) {
    this.change({ expanded });
  }

  setOutputPad(outputPad) {
    this.change({ outputPad });
  }

  text(text, colour = "text") {
    return new Text(theme.fg(colour, text), this.facts.outputPad, 0);
  }

  markdown(text) {
    return new Markdown(text.trim(), this.facts.outputPad, 0, this.facts.markdownTheme ?? getMarkdownTheme());
  }

  output(text) {
    const lines = text.trimEnd().split("\n");
    const hidden = this.facts.expanded ? 0 : Math.max(lines.length - FOLDED_LINES, 0);
    const shown = [...lines.slice(0, lines.length - hidden), ...(hidden ? [`… ${hidden} more lines`] : [])];
    return text && this.text(shown.join("\n"), "toolOutput");
  }

  render(width) {
    if (this.#isStale) this.children = this.parts(this.facts).filter(Boolean);
    this.#isStale = false;
    return super.render(width);
  }
}

class UserMessageComponent extends Block {
  constructor(text, markdownTheme, outputPad) {
    super({ text, markdownTheme, outputPad });
  }

  parts({ text }) {
    return [this.markdown(text)];
  }
}

class AssistantMessageComponent extends Block {
  constructor(message, hidesThinking, markdownTheme, label = "Thinking…", outputPad = 1) {
    super({ message, hidesThinking, markdownTheme, label, outputPad });
  }

  updateContent = (message) => this.change({ message });
  setHideThinkingBlock = (hidesThinking) => this.change({ hidesThinking });
  setHiddenThinkingLabel = (label) => this.change({ label });

  parts({ message: { content = [], errorMessage } = {}, hidesThinking, label }) {
    const shown = ({ text, thinking }) =>
      thinking ? this.text(hidesThinking ? label : thinking.trim(), "thinkingText") : text && this.markdown(text);
    return [...content.map(shown), errorMessage && this.text(errorMessage, "error")];
  }
}

class CustomMessageComponent extends Block {
  constructor(message, renderer, markdownTheme, outputPad) {
    super({ message, renderer, markdownTheme, outputPad });
  }

  parts({ message, renderer, expanded, outputPad }) {
    const own = renderer && guarded(renderer, message, { expanded, outputPad, keyHint, keyText }, theme);
    return own ? [own] : [this.text(message.customType, "customMessageLabel"), this.markdown(textOf(message.content))];
  }
}

/** Makes a component that has a heading, and a text once it is unfolded. */
const folding = (describe) =>
  class extends Block {
    constructor(subject, markdownTheme, outputPad) {
      super({ ...describe(subject), markdownTheme, outputPad });
    }

    parts({ heading, body, expanded }) {
      return [this.text(heading, "customMessageLabel"), expanded && this.markdown(body)];
    }
  };

class ToolExecutionComponent extends Block {
  constructor(name, toolCallId, args, options, tool, tui, cwd) {
    const invalidate = () => {
      this.change({});
      tui?.requestRender();
    };
    super({ ...options, name, toolCallId, args, tool, cwd, invalidate, keyHint, keyText, state: {}, isPartial: true });
  }

  updateArgs = (args) => this.change({ args });
  markExecutionStarted = () => this.change({ executionStarted: true });
  setArgsComplete = () => this.change({ argsComplete: true });
  updateResult = (result, isPartial = false) => this.change({ result, isPartial, isError: result.isError });
  setShowImages = (showImages) => this.change({ showImages });
  setImageWidthCells = (imageWidthCells) => this.change({ imageWidthCells });

  parts({ name, tool, result, ...context }) {
    const { args, expanded, isPartial } = context;
    const head = guarded(() => tool?.renderCall?.(args, theme, context));
    const body = result && guarded(() => tool?.renderResult?.(result, { expanded, isPartial }, theme, context));
    const subject = args?.command ?? args?.pattern ?? args?.path ?? JSON.stringify(args ?? {});
    return [head ?? this.text(`${theme.bold(name)} ${subject}`), body ?? this.output(textOf(result?.content ?? ""))];
  }
}

class BashExecutionComponent extends Block {
  constructor(command, _tui, _isExcluded, outputPad) {
    super({ command, output: "", outputPad });
  }

  appendOutput = (text) => this.change({ output: this.facts.output + text });
  setComplete = (code, isCancelled) => this.change({ ending: isCancelled ? "Cancelled" : code && `Exit code ${code}` });
  getOutput = () => this.facts.output;
  getCommand = () => this.facts.command;

  parts({ command, output, ending }) {
    return [this.text(`$ ${command}`, "bashMode"), this.output(output), ending && this.text(ending, "error")];
  }
}

module.exports = {
  UserMessageComponent,
  AssistantMessageComponent,
  CustomMessageComponent,
  ToolExecutionComponent,
  BashExecutionComponent,
  BranchSummaryMessageComponent: folding(({ summary }) => ({ heading: "Summary of a branch", body: summary })),
  CompactionSummaryMessageComponent: folding(({ summary }) => ({ heading: "Compacted", body: summary })),
  SkillInvocationMessageComponent: folding(({ name, content }) => ({ heading: `Skill ${name}`, body: content })),
};

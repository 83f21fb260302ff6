// The components that only show something.
const { padded, truncateToWidth, wrapTextWithAnsi } = require("packages/tui/text");

const SPINNER = [..."⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"];
const SPINNER_MS = 80;

const blank = (count) => Array(count).fill("");

/** `draw` is given the width that the padding leaves. */
function framed({ paddingX, paddingY, background }, width, draw) {
  const lines = draw(Math.max(1, width - 2 * paddingX)).map((line) => " ".repeat(paddingX) + line);
  const all = lines.length > 0 ? [...blank(paddingY), ...lines, ...blank(paddingY)] : [];
  return all.map((line) => (background ? background(padded(line, width)) : padded(line, width)));
}

class Container {
  children = [];

  addChild(child) {
    this.children.push(child);
  }

  removeChild(child) {
    this.children = this.children.filter((other) => other !== child);
  }

  clear() {
    this.children = [];
  }

  invalidate() {
    for (const child of this.children) child.invalidate?.();
  }

  render(width) {
    return this.children.flatMap((child) => child.render(width));
  }
}

class Box extends Container {
  constructor(paddingX = 1, paddingY = 1, background = undefined) {
    super();
    Object.assign(this, { paddingX, paddingY, background });
  }

  setBgFn(background) {
    this.background = background;
  }

  render(width) {
    return framed(this, width, (inner) => super.render(inner));
  }
}

class Text {
  constructor(text = "", paddingX = 1, paddingY = 1, background = undefined) {
    Object.assign(this, { text, paddingX, paddingY, background });
  }

  setText(text) {
    this.text = text;
  }

  setCustomBgFn(background) {
    this.background = background;
  }

  invalidate() {}

  render(width) {
    return framed(this, width, (inner) => (this.text?.trim() ? wrapTextWithAnsi(this.text, inner) : []));
  }
}

class TruncatedText extends Text {
  constructor(text, paddingX = 0, paddingY = 0) {
    super(text, paddingX, paddingY);
  }

  render(width) {
    return framed(this, width, (inner) => [truncateToWidth(this.text.split("\n")[0], inner)]);
  }
}

class Spacer {
  constructor(count = 1) {
    this.setLines(count);
  }

  setLines(count) {
    this.count = count;
  }

  invalidate() {}

  render() {
    return blank(this.count);
  }
}

/** Styles headings, lists, code and bold text. All else stays as it is written. */
class Markdown extends Text {
  constructor(text, paddingX, paddingY, theme) {
    super(text, paddingX, paddingY);
    this.theme = theme;
  }

  render(width) {
    const style = (name, text) => this.theme?.[name]?.(text) ?? text;
    const inline = (line) =>
      line
        .replace(/^(\s*)[-*] /, (_, indent) => indent + style("listBullet", "• "))
        .replace(/`([^`]+)`|\*\*([^*]+)\*\*/g, (_, code, bold) => (code ? style("code", code) : style("bold", bold)));
    let isCode = false;
    const lines = this.text.split("\n").flatMap((line) => {
      const isFence = line.trimStart().startsWith("```");
      isCode = isCode !== isFence;
      if (isFence || isCode) return isFence ? [] : `  ${style("codeBlock", line)}`;
      return /^#+ /.test(line) ? style("heading", line.replace(/^#+ /, "")) : inline(line);
    });
    return new Text(lines.join("\n"), this.paddingX, this.paddingY).render(width);
  }
}

class Loader extends Text {
  #step = 0;

  constructor(tui, tintSpinner, tintMessage, message = "Loading...") {
    super("", 1, 0);
    this.setMessage(message);
    this.advance = () => {
      this.setText(`${tintSpinner(SPINNER[this.#step++ % SPINNER.length])} ${tintMessage(this.message)}`);
      tui.requestRender();
    };
    this.start();
  }

  setMessage(message) {
    this.message = message;
  }

  start() {
    this.stop();
    this.advance();
    this.timer = setInterval(this.advance, SPINNER_MS);
  }

  stop() {
    clearInterval(this.timer);
  }

  dispose() {
    this.stop();
  }
}

class CancellableLoader extends Loader {
  #controller = new AbortController();
  signal = this.#controller.signal;

  handleInput(data) {
    if (!require("packages/tui/keys").matchesKey(data, "escape")) return;
    this.#controller.abort();
    this.onAbort?.();
  }
}

module.exports = { Container, Box, Text, TruncatedText, Spacer, Markdown, Loader, CancellableLoader };

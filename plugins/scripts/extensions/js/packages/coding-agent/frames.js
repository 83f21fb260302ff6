// Components that go around others.
const { tint } = require("pi/theme");
const { keyHint } = require("packages/coding-agent/look");
const { CancellableLoader, Container, Text } = require("packages/tui");

class DynamicBorder {
  constructor(colour = tint("border")) {
    this.colour = colour;
  }

  invalidate() {}

  render(width) {
    return [this.colour("─".repeat(Math.max(1, width)))];
  }
}

/** pinion's frame is its border. */
class BorderedLoader extends Container {
  constructor(tui, _, message, { cancellable = true } = {}) {
    super();
    const loader = new CancellableLoader(tui, tint("accent"), tint("muted"), message);
    loader.onAbort = () => this.onAbort?.();
    this.addChild(loader);
    if (cancellable) this.addChild(new Text(keyHint("tui.select.cancel", "cancels"), 1, 0));
    this.signal = loader.signal;
    this.handleInput = (data) => cancellable && loader.handleInput(data);
    this.dispose = () => loader.stop();
  }
}

function truncateToVisualLines(text, most, width, padding = 0, keep = "end") {
  const lines = text ? new Text(text, padding, 0).render(width) : [];
  const skippedCount = Math.max(lines.length - most, 0);
  return { visualLines: keep === "end" ? lines.slice(skippedCount) : lines.slice(0, most), skippedCount };
}

module.exports = { DynamicBorder, BorderedLoader, truncateToVisualLines };

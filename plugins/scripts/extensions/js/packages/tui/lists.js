// The components for choosing.
const { parseKey, decodePrintableKey } = require("packages/tui/keys");
const { padded, truncateToWidth, visibleWidth, wrapTextWithAnsi } = require("packages/tui/text");

class List {
  index = 0;

  constructor(items, maxVisible, theme) {
    Object.assign(this, { items, shown: items, maxVisible, theme });
  }

  setFilter(filter) {
    const fits = (item) => `${item.label} ${item.value ?? ""}`.toLowerCase().includes(filter.toLowerCase());
    Object.assign(this, { filter, shown: this.items.filter(fits), index: 0 });
  }

  setSelectedIndex(index) {
    this.index = Math.max(0, Math.min(index, this.shown.length - 1));
  }

  getSelectedItem() {
    return this.shown[this.index] ?? null;
  }

  invalidate() {}

  /** Returns whether the key has moved the selection. */
  move(key) {
    const step = { up: -1, down: 1 }[key];
    if (step) this.index = (this.index + step + this.shown.length) % Math.max(this.shown.length, 1);
    return Boolean(step);
  }

  /** `row` is given an item, its label in a column, and whether it is selected. */
  rows(width, row, remark) {
    const { shown, index, maxVisible } = this;
    const first = Math.max(0, Math.min(index - Math.floor(maxVisible / 2), shown.length - maxVisible));
    const column = shown.reduce((most, item) => Math.max(most, visibleWidth(item.label ?? item.value)), 0) + 2;
    const rows = shown
      .slice(first, first + maxVisible)
      .map((item, at) => row(item, padded(item.label ?? item.value, column), first + at === index));
    if (shown.length === 0) rows.push(remark("  Nothing matches"));
    if (shown.length > maxVisible) rows.push(remark(`  ${index + 1} of ${shown.length}`));
    return rows.map((line) => truncateToWidth(line, width));
  }
}

class SelectList extends List {
  render(width) {
    const { selectedText, description, scrollInfo } = this.theme;
    const row = (item, label, isSelected) =>
      (isSelected ? selectedText(`→ ${label}`) : `  ${label}`) + description(item.description ?? "");
    return this.rows(width, row, scrollInfo);
  }

  handleInput(data) {
    const key = parseKey(data);
    if (key === "escape") this.onCancel?.();
    else if (this.shown.length > 0 && this.move(key)) this.onSelectionChange?.(this.getSelectedItem());
    else if (this.shown.length > 0 && key === "enter") this.onSelect?.(this.getSelectedItem());
  }
}

class SettingsList extends List {
  filter = "";

  constructor(items, maxVisible, theme, onChange, onCancel, { enableSearch } = {}) {
    super(items, maxVisible, theme);
    Object.assign(this, { onChange, onCancel, enableSearch });
  }

  updateValue(id, currentValue) {
    Object.assign(this.items.find((item) => item.id === id) ?? {}, { currentValue });
  }

  render(width) {
    if (this.submenu) return this.submenu.render(width);
    const { label: tintLabel, value, description, cursor, hint } = this.theme;
    const row = (item, label, isSelected) =>
      (isSelected ? cursor : "  ") + tintLabel(label, isSelected) + value(item.currentValue, isSelected);
    const about = this.getSelectedItem()?.description;
    const below = [
      ...(about ? wrapTextWithAnsi(about, width).map(description) : []),
      hint("enter changes · esc closes"),
    ];
    return [...(this.enableSearch ? [`> ${this.filter}`] : []), ...this.rows(width, row, hint), "", ...below];
  }

  #set(item, value) {
    this.submenu = undefined;
    if (value === undefined) return;
    item.currentValue = value;
    this.onChange(item.id, value);
  }

  handleInput(data) {
    const [key, item] = [parseKey(data), this.getSelectedItem()];
    if (this.submenu) this.submenu.handleInput?.(data);
    else if (key === "escape") this.onCancel();
    else if (item && (key === "enter" || key === "space")) {
      if (item.submenu) this.submenu = item.submenu(item.currentValue, (value) => this.#set(item, value));
      else this.#set(item, item.values?.[(item.values.indexOf(item.currentValue) + 1) % item.values.length]);
    } else if (!this.move(key) && this.enableSearch) {
      this.setFilter(key === "backspace" ? this.filter.slice(0, -1) : this.filter + (decodePrintableKey(data) ?? ""));
    }
  }
}

module.exports = { SelectList, SettingsList };

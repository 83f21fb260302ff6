// Plurals, lists and relative times, in English.
const ORDINALS = { 1: "one", 2: "two", 3: "few" };
const DAYS = { "-1": "yesterday", 0: "today", 1: "tomorrow" };
const NEIGHBOURS = { "-1": "last", 0: "this", 1: "next" };

class PluralRules {
  constructor(_, { type = "cardinal" } = {}) {
    const ordinal = (number) => (Math.floor((number % 100) / 10) !== 1 && ORDINALS[number % 10]) || "other";
    const cardinal = (number) => (number === 1 ? "one" : "other");
    this.select = (number) => (type === "ordinal" ? ordinal : cardinal)(Math.abs(number));
  }
}

class ListFormat {
  constructor(_, { type = "conjunction", style = "long" } = {}) {
    const word = { conjunction: { long: "and", short: "&" }[style], disjunction: "or" }[type];
    this.format = (given) => {
      const items = [...given];
      if (!word || items.length < 2) return items.join(type === "unit" && style === "narrow" ? " " : ", ");
      return `${items.slice(0, -1).join(", ")}${items.length > 2 ? "," : ""} ${word} ${items.at(-1)}`;
    };
  }
}

function idiom(count, unit) {
  if (unit === "day") return DAYS[count];
  if (unit === "second") return count === 0 ? "now" : undefined;
  const isNamed = count === 0 || (Math.abs(count) === 1 && unit !== "hour" && unit !== "minute");
  return isNamed ? `${NEIGHBOURS[count]} ${unit}` : undefined;
}

class RelativeTimeFormat {
  constructor(_, { numeric = "always" } = {}) {
    this.format = (count, units) => {
      const unit = units.replace(/s$/, "");
      const span = `${Math.abs(count).toLocaleString()} ${unit}${Math.abs(count) === 1 ? "" : "s"}`;
      const isPast = count < 0 || Object.is(count, -0);
      return (numeric === "auto" && idiom(count, unit)) || (isPast ? `${span} ago` : `in ${span}`);
    };
  }
}

module.exports = { PluralRules, ListFormat, RelativeTimeFormat };

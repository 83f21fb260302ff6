// The common parts of `Intl`. There is no data on languages here, so all is written in English.
const { now } = require("host");
const { NEEDS_NODE, withStubs } = require("errors");
const { withLazy, membersOf } = require("node/lazy");

class Segmenter {
  constructor(_, { granularity = "grapheme" } = {}) {
    this.granularity = granularity;
  }

  #split(input) {
    if (this.granularity === "sentence") return input.match(/.+?(?:[.!?]+\s+|\n+|$)/gs) ?? [];
    return now(this.granularity === "word" ? "words" : "graphemes", input);
  }

  segment(input) {
    let end = 0;
    const all = this.#split(String(input)).map((segment) => {
      end += segment.length;
      return { segment, index: end - segment.length, input, isWordLike: /[\p{L}\p{N}]/u.test(segment) };
    });
    return Object.assign(all, { containing: (at = 0) => all.find((it) => at < it.index + it.segment.length) });
  }
}

/** It can be called without `new`, as the older parts of `Intl` can. */
const callable = (from, name) => () =>
  new Proxy(require(from)[name], { apply: (Kind, _, given) => new Kind(...given) });

const members = withLazy(
  { Segmenter, getCanonicalLocales: (locales = []) => [locales].flat() },
  {
    Collator: callable("web/intl/collator", "Collator"),
    DateTimeFormat: callable("web/intl/dates", "DateTimeFormat"),
    NumberFormat: callable("web/intl/numbers", "NumberFormat"),
    ...membersOf("web/intl/words", "PluralRules ListFormat RelativeTimeFormat"),
  },
);

module.exports = { Intl: withStubs("Intl", members, NEEDS_NODE) };

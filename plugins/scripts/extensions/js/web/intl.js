// The parts of `Intl` that need no data on languages. Numbers are written the American way.
const { now } = require("host");
const { withStubs } = require("errors");

class Segmenter {
  constructor(_, { granularity = "grapheme" } = {}) {
    this.granularity = granularity;
  }

  segment(input) {
    const parts = this.granularity === "word" ? now("words", input) : now("graphemes", input).map(([text]) => text);
    let end = 0;
    return parts.map((segment) => {
      end += segment.length;
      return { segment, index: end - segment.length, input, isWordLike: /[\p{L}\p{N}]/u.test(segment) };
    });
  }
}

class NumberFormat {
  constructor(_, { minimumFractionDigits: least = 0, maximumFractionDigits: most = Math.max(3, least) } = {}) {
    this.format = (number) => {
      const [whole, fraction = ""] = Number(number).toFixed(most).split(".");
      const kept = fraction.replace(/0+$/, "").padEnd(least, "0");
      return whole.replace(/\B(?=(\d{3})+$)/g, ",") + (kept && `.${kept}`);
    };
  }
}

module.exports = { Intl: withStubs("Intl", { Segmenter, NumberFormat }) };

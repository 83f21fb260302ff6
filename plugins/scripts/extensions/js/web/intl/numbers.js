// `Intl.NumberFormat`, the American way.
const SYMBOLS = { USD: "$", EUR: "€", GBP: "£", JPY: "¥", INR: "₹" };
const SCALES = { short: ["", "K", "M", "B", "T"], long: ["", " thousand", " million", " billion", " trillion"] };

function digitsOf(number, least, most, { useGrouping = true, minimumIntegerDigits = 1 }) {
  const [whole, fraction = ""] = number.toFixed(most).split(".");
  const [padded, kept] = [whole.padStart(minimumIntegerDigits, "0"), fraction.replace(/0+$/, "").padEnd(least, "0")];
  return (useGrouping ? padded.replace(/\B(?=(\d{3})+$)/g, ",") : padded) + (kept && `.${kept}`);
}

function magnitude(number, options, scale = 0) {
  const { style, currency, notation, compactDisplay = "short", maximumSignificantDigits: significant } = options;
  const isCompact = notation === "compact";
  const usual = style === "currency" && currency !== "JPY" && !isCompact ? 2 : 0;
  const least = options.minimumFractionDigits ?? Math.min(usual, options.maximumFractionDigits ?? usual);
  const usualMost = isCompact ? Number(number < 10) : style === "currency" || style === "percent" ? usual : 3;
  const most = significant ? 12 : (options.maximumFractionDigits ?? Math.max(usualMost, least));
  const rounded = significant ? Number(number.toPrecision(significant)) : number;
  if (isCompact && scale < 4 && Number(rounded.toFixed(most)) >= 1000)
    return magnitude(number / 1000, options, scale + 1);
  return digitsOf(rounded, least, most, options) + SCALES[compactDisplay][scale];
}

class NumberFormat {
  constructor(_, options = {}) {
    const { style, currency, unit, signDisplay } = options;
    const before = style === "currency" ? (SYMBOLS[currency] ?? `${currency}\u00a0`) : "";
    const after = { percent: "%", unit: ` ${unit}` }[style] ?? "";
    this.format = (given) => {
      const number = Number(given) * (style === "percent" ? 100 : 1);
      if (Number.isNaN(number)) return "NaN";
      const hasPlus = signDisplay === "always" || (signDisplay === "exceptZero" && number > 0);
      const sign = signDisplay === "never" ? "" : number < 0 ? "-" : hasPlus ? "+" : "";
      return sign + before + (Number.isFinite(number) ? magnitude(Math.abs(number), options) : "∞") + after;
    };
    this.resolvedOptions = () => ({ locale: "en-US", numberingSystem: "latn", style: "decimal", ...options });
  }
}

module.exports = { NumberFormat };

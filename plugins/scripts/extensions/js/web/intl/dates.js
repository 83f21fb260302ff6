// `Intl.DateTimeFormat`, in English and in UTC, which is the engine's only time zone.
const { NEEDS_NODE, unsupported } = require("errors");

const MONTHS = "January February March April May June July August September October November December".split(" ");
const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
const DATE = { year: "numeric", month: "numeric", day: "numeric" };
const TIME = { hour: "numeric", minute: "numeric", second: "numeric" };
const DATE_STYLES = {
  full: { ...DATE, month: "long", weekday: "long" },
  long: { ...DATE, month: "long" },
  medium: { ...DATE, month: "short" },
  short: { ...DATE, year: "2-digit" },
};
const ZONED = { ...TIME, timeZoneName: "short" };
const TIME_STYLES = { full: ZONED, long: ZONED, medium: TIME, short: { hour: "numeric", minute: "numeric" } };
/** Code asks for these locales to get dates in the order of ISO 8601. */
const ISO_LOCALES = /^(sv|en-CA)/;

const two = (number) => String(number).padStart(2, "0").slice(-2);
const figure = (number, style) => style && (style === "2-digit" ? two(number) : String(number));
const named = (name, style) => style && name.slice(0, { short: 3, narrow: 1 }[style]);

/** Each of `parts` is the text that goes before it, its type, and its value if it is wanted. */
const chain = (parts) =>
  parts
    .filter(([, , value]) => value)
    .flatMap(([before, type, value], at) => [...(at > 0 ? [{ type: "literal", value: before }] : []), { type, value }]);

function dateParts(date, locale, options) {
  const isAmerican = /^en(-US)?$/.test(locale);
  const isWord = ["long", "short", "narrow"].includes(options.month);
  const styleOf = (field) => options[field] && (isAmerican || isWord ? options[field] : "2-digit");
  const weekday = ["", "weekday", named(WEEKDAYS[date.getUTCDay()], options.weekday)];
  const year = ["year", figure(date.getUTCFullYear(), options.year)];
  const day = ["day", figure(date.getUTCDate(), styleOf("day"))];
  const index = date.getUTCMonth();
  const month = ["month", isWord ? named(MONTHS[index], options.month) : figure(index + 1, styleOf("month"))];
  if (!isWord && ISO_LOCALES.test(locale)) return [weekday, [", ", ...year], ["-", ...month], ["-", ...day]];
  const [first, second] = isAmerican ? [month, day] : [day, month];
  const beforeYear = isWord ? (isAmerican && options.day ? ", " : " ") : "/";
  return [weekday, [", ", ...first], [isWord ? " " : "/", ...second], [beforeYear, ...year]];
}

function timeParts(date, locale, options) {
  const hasHalves =
    options.hour12 ?? (options.hourCycle ? /^h1/.test(options.hourCycle) : /^en(-US|-CA)?$/.test(locale));
  const hours = date.getUTCHours();
  const afterDate = /^sv/.test(locale) ? " " : options.month === "long" ? " at " : ", ";
  const fraction = String(date.getUTCMilliseconds())
    .padStart(3, "0")
    .slice(0, options.fractionalSecondDigits ?? 0);
  return [
    [afterDate, "hour", hasHalves ? figure(hours % 12 || 12, options.hour) : options.hour && two(hours)],
    [":", "minute", options.minute && two(date.getUTCMinutes())],
    [":", "second", options.second && two(date.getUTCSeconds())],
    [".", "fractionalSecond", fraction],
    [" ", "dayPeriod", options.hour && hasHalves && (hours < 12 ? "AM" : "PM")],
    [options.hour ? " " : ", ", "timeZoneName", options.timeZoneName && "UTC"],
  ];
}

const hasAny = (options, fields) => Object.keys(fields).some((field) => options[field]);

class DateTimeFormat {
  constructor(locales, given = {}) {
    if (!/^((Etc\/)?(UTC|GMT))$/i.test(given.timeZone ?? "UTC")) {
      throw unsupported(`the time zone ${given.timeZone}`, NEEDS_NODE);
    }
    const locale = String([locales].flat()[0] ?? "en-US").replace("default", "en-US");
    const asked = { ...DATE_STYLES[given.dateStyle], ...TIME_STYLES[given.timeStyle], ...given };
    const options = hasAny(asked, { ...DATE_STYLES.full, ...TIME }) ? asked : { ...asked, ...DATE };
    this.formatToParts = (time = Date.now()) => {
      const date = new Date(time);
      if (Number.isNaN(date.getTime())) throw new RangeError("Invalid time value");
      return chain([...dateParts(date, locale, options), ...timeParts(date, locale, options)]);
    };
    this.format = (time) =>
      this.formatToParts(time)
        .map((part) => part.value)
        .join("");
    this.resolvedOptions = () => ({
      locale,
      calendar: "gregory",
      numberingSystem: "latn",
      ...options,
      timeZone: "UTC",
    });
  }
}

/** For the methods of `Date`. `usual` are the fields that the method shows unless some of them are asked for. */
const showing =
  (usual) =>
  (date, locales, options = {}) => {
    if (Number.isNaN(date.getTime())) return "Invalid Date";
    const isChosen = hasAny(options, {
      ...usual,
      ...(usual.day && { weekday: true }),
      dateStyle: true,
      timeStyle: true,
    });
    return new DateTimeFormat(locales, isChosen ? options : { ...options, ...usual }).format(date);
  };

module.exports = {
  DateTimeFormat,
  toLocaleString: showing({ ...DATE, ...TIME }),
  toLocaleDateString: showing(DATE),
  toLocaleTimeString: showing(TIME),
};

//! Finds how long a provider asks to be left alone.

use std::time::UNIX_EPOCH;

use serde_json::Value;

use crate::provider::header;

const SECOND_MS: f64 = 1000.0;
/// A larger number with no unit is a point in time.
const MAX_BARE_NUMBER: f64 = 1e9;

/// The names of fields, with the unit of a bare number. They come first, because a sentence rounds.
const FIELDS: &[(&str, f64)] = &[
    ("retry after ms", 1.0),
    ("retry-after-ms", 1.0),
    ("retryafterms", 1.0),
    ("retry after seconds", SECOND_MS),
    ("retryafterseconds", SECOND_MS),
    ("retry after", SECOND_MS),
    ("retry-after", SECOND_MS),
    ("retryafter", SECOND_MS),
    ("retry delay", SECOND_MS),
    ("retrydelay", SECOND_MS),
    ("resets in seconds", SECOND_MS),
];
/// What a sentence says before the wait.
const PHRASES: &[&str] =
    &["again in", "again after", "retry in", "retry after", "reset in", "resets in", "reset after", "wait"];
const FILLERS: &[&str] = &["for", "about", "approximately", "at least", "~"];
const UNITS: &[(&[&str], f64)] = &[
    (&["ms", "millisecond", "milliseconds"], 1.0),
    (&["s", "sec", "secs", "second", "seconds"], SECOND_MS),
    (&["m", "min", "mins", "minute", "minutes"], 60.0 * SECOND_MS),
    (&["h", "hr", "hrs", "hour", "hours"], 3600.0 * SECOND_MS),
    (&["d", "day", "days"], 86_400.0 * SECOND_MS),
];

/// `now_ms` gives the Unix time, if `retry-after` is a date.
pub(super) fn in_headers(headers: &[(String, String)], now_ms: fn() -> u64) -> Option<u64> {
    let value = |name| number(header(headers, name)?);
    let exact = value("retry-after-ms").or_else(|| value("x-amz-retry-after"));
    if let Some(ms) = exact.or_else(|| Some(value("retry-after")? * SECOND_MS)) {
        return Some(ms.ceil() as u64);
    }
    let date = httpdate::parse_http_date(header(headers, "retry-after")?).ok()?;
    Some((date.duration_since(UNIX_EPOCH).ok()?.as_millis() as u64).saturating_sub(now_ms()))
}

/// Reads the body as text, because a gateway quotes the error of the service behind it inside a string.
pub(super) fn in_body(body: &str) -> Option<u64> {
    let text = body.to_ascii_lowercase().replace("\\n", " ").replace(['"', '\'', '\\'], "").replace('_', " ");
    let after = |lead: &'static str| text.split(lead).skip(1).map(str::trim_start);
    let in_field = FIELDS.iter().find_map(|(name, unit)| after(name).find_map(|rest| field(rest, *unit)));
    let in_sentence = || PHRASES.iter().find_map(|lead| after(lead).find_map(duration));
    in_field.or_else(in_sentence).map(|ms| ms.ceil() as u64)
}

/// Reads a point in time at which a usage limit resets, in seconds since 1970.
pub(super) fn until_reset(headers: &[(String, String)], body: &str, now_ms: fn() -> u64) -> Option<u64> {
    let in_body =
        || leading_number(body.split_once("\"resets_at\"")?.1.trim_start_matches([':', ' ', '"'])).map(|it| it.0);
    let seconds = in_body().or_else(|| number(header(headers, "anthropic-ratelimit-unified-reset")?))?;
    (seconds >= MAX_BARE_NUMBER).then(|| ((seconds * SECOND_MS) as u64).saturating_sub(now_ms()))
}

/// The value after a field's name. Protobuf writes a duration as `1.5s`, or as `{ seconds: 1 }`.
fn field(rest: &str, unit: f64) -> Option<f64> {
    let value = rest.strip_prefix([':', '=', '{'])?.trim_start_matches([' ', '\n', '{']);
    let value = value.strip_prefix("seconds:").unwrap_or(value).trim_start();
    duration(value).or_else(|| {
        let (amount, rest) = leading_number(value)?;
        (amount < MAX_BARE_NUMBER && !rest.starts_with(['-', ':', '/'])).then_some(amount * unit)
    })
}

/// Reads a duration such as `35s`, `1m30.5s` or `about 2 minutes and 5 seconds`.
fn duration(text: &str) -> Option<f64> {
    let mut rest = FILLERS.iter().fold(text, |text, filler| text.strip_prefix(filler).unwrap_or(text).trim_start());
    let mut total = None;
    while let Some((amount, after)) = leading_number(rest) {
        let (name, after) = split_while(after.trim_start(), char::is_ascii_alphabetic);
        let Some((_, unit)) = UNITS.iter().find(|(names, _)| names.contains(&name)) else { break };
        *total.get_or_insert(0.0) += amount * unit;
        rest = after.trim_start_matches([' ', ',']).trim_start_matches("and ");
    }
    total
}

fn leading_number(text: &str) -> Option<(f64, &str)> {
    let (digits, rest) = split_while(text, |c| c.is_ascii_digit() || *c == '.');
    // JSON allows no zero before another digit, as in `1m05s`.
    let zeros = digits.as_bytes().windows(2).take_while(|pair| pair[0] == b'0' && pair[1] != b'.').count();
    Some((number(digits[zeros..].trim_end_matches('.'))?, rest))
}

fn split_while(text: &str, belongs: fn(&char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !belongs(&c)).unwrap_or(text.len()))
}

/// serde_json reads numbers already, and `str::parse::<f64>` would add its tables to each component.
fn number(text: &str) -> Option<f64> {
    serde_json::from_str::<Value>(text).ok()?.as_f64().filter(|number| *number >= 0.0)
}

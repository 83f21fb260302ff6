//! Makes JSON from elsewhere fit to read and to keep.

use serde_json::{Deserializer, Value};

use crate::limits::{Excess, MAX_VALUES};

/// A session wraps what it saves in a few more levels, and has to stay within the depth that can be read back.
const MAX_STORED_DEPTH: usize = 100;
/// An MCP message can have a million values, and they reach a script in a result's details.
const MAX_DETAILS_VALUES: usize = 1_000_000 + MAX_VALUES;

/// Parses JSON from a model or a plugin that is to be saved in a session.
pub fn parse_storable(json: &str) -> Result<Value, String> {
    parse_unless(Excess::measure(&mut Deserializer::from_str(json), MAX_VALUES, MAX_STORED_DEPTH), json.as_bytes())
}

/// Parses the details of a tool's result, which can have more values.
pub fn parse_details(json: &str) -> Result<Value, String> {
    let excess = Excess::measure(&mut Deserializer::from_str(json), MAX_DETAILS_VALUES, MAX_STORED_DEPTH);
    parse_unless(excess, json.as_bytes())
}

/// Parses other JSON from outside, if it is within the [limits](Excess).
pub fn parse_limited<T: serde::de::DeserializeOwned>(json: &[u8]) -> Result<T, String> {
    parse_unless(Excess::of_json(json), json)
}

fn parse_unless<T: serde::de::DeserializeOwned>(Excess(excess): Excess, json: &[u8]) -> Result<T, String> {
    excess.map_or_else(|| serde_json::from_slice(json).map_err(|cause| cause.to_string()), Err)
}

/// JavaScript writes half of a surrogate pair where it cut a string inside an emoji. No Rust string holds one.
pub fn without_lone_surrogates(json: &str) -> std::borrow::Cow<'_, str> {
    let unit_at = |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let (mut mended, mut at) = (std::borrow::Cow::Borrowed(json), 0);
    while let Some(found) = json.get(at..).and_then(|rest| rest.find('\\')) {
        at += found;
        at += match (unit_at(at), unit_at(at + 6)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => 12,
            (Some(0xD800..0xE000), _) => {
                mended.to_mut().replace_range(at..at + 6, "\\ufffd");
                6
            }
            _ => 2,
        };
    }
    mended
}

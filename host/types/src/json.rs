//! Makes JSON from elsewhere fit to read and to keep.

/// Parses JSON from a model or a plugin that is to be saved in a session.
///
/// A session wraps it in a few more levels, and has to stay within the depth that can be read back.
pub fn parse_storable(json: &str) -> Result<serde_json::Value, String> {
    use serde_json::Value;
    const MAX_DEPTH: usize = 100;
    fn depth(value: &Value) -> usize {
        match value {
            Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
            Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
            _ => 0,
        }
    }
    let value = serde_json::from_str(json).map_err(|cause| cause.to_string())?;
    if depth(&value) > MAX_DEPTH { Err(format!("nested more than {MAX_DEPTH} levels deep")) } else { Ok(value) }
}

/// JavaScript writes half of a surrogate pair where it cut a string inside an emoji. No Rust string holds one.
pub fn without_lone_surrogates(json: &str) -> std::borrow::Cow<'_, str> {
    let unit_at = |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let (mut mended, mut at) = (std::borrow::Cow::Borrowed(json), 0);
    while let Some(found) = json.as_bytes().get(at..).and_then(|rest| rest.iter().position(|byte| *byte == b'\\')) {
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

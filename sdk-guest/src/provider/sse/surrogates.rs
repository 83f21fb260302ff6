//! Servers that cut text by UTF-16 unit can put the halves of `\ud83c\udf89` in two events.
//! JSON allows that, but a Rust string cannot hold a half.

use std::ops::RangeInclusive;

const HIGH: RangeInclusive<u16> = 0xD800..=0xDBFF;
const LOW: RangeInclusive<u16> = 0xDC00..=0xDFFF;
const ESCAPE_BYTES: usize = r"\u0000".len();

/// Makes JSON with such halves readable.
#[derive(Default)]
pub struct SurrogateRepair {
    /// The first half that ended a string of an earlier event.
    held: Option<u16>,
}

impl SurrogateRepair {
    /// Holds back a first half that ends a string, and joins it to the second half that comes later.
    /// Any other lone half becomes U+FFFD.
    pub fn repair(&mut self, mut json: &str) -> String {
        let earlier = self.held.take();
        let mut mended = String::with_capacity(json.len());
        while let Some(start) = json.find('\\') {
            mended.push_str(&json[..start]);
            json = &json[start..];
            let Some(half) = half_at(json) else {
                // An escaped backslash must not start another escape.
                let (escape, rest) = json.split_at(if json.starts_with(r"\\") { 2 } else { 1 });
                mended.push_str(escape);
                json = rest;
                continue;
            };
            json = &json[ESCAPE_BYTES..];
            let pair = match half_at(json) {
                Some(low) if HIGH.contains(&half) && LOW.contains(&low) => {
                    json = &json[ESCAPE_BYTES..];
                    [half, low]
                }
                _ if HIGH.contains(&half) && json.starts_with('"') => {
                    self.held = Some(half);
                    continue;
                }
                _ => [earlier.filter(|_| LOW.contains(&half)).unwrap_or(half), half],
            };
            mended.push(char::decode_utf16(pair).next().and_then(Result::ok).unwrap_or(char::REPLACEMENT_CHARACTER));
        }
        mended + json
    }
}

fn half_at(json: &str) -> Option<u16> {
    let unit = u16::from_str_radix(json.strip_prefix(r"\u")?.get(..4)?, 16).ok()?;
    (HIGH.contains(&unit) || LOW.contains(&unit)).then_some(unit)
}

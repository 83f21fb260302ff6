//! Reads JSON as models really write it.

use pinion_types::parse_storable;
use serde_json::Value;

/// A call's arguments, if there is no doubt which object was meant.
pub(crate) fn object(text: &str) -> Option<Value> {
    match lenient(text).or_else(|| repeated(text))? {
        object @ Value::Object(_) => Some(object),
        Value::String(inner) => lenient(&inner).filter(Value::is_object),
        Value::Array(mut items) if items.len() == 1 => items.pop().filter(Value::is_object),
        _ => None,
    }
}

pub(super) fn lenient(text: &str) -> Option<Value> {
    parse_storable(text).or_else(|_| parse_storable(&escaped(text))).ok()
}

/// A server that delivers a call twice can put both copies into one text.
fn repeated(text: &str) -> Option<Value> {
    let (first, second) = text.trim().split_at_checked(text.trim().len() / 2)?;
    (first.trim() == second.trim()).then(|| lenient(first))?
}

/// Escapes the control characters inside strings, and each backslash that begins no escape, as in a pattern's `\.`.
fn escaped(text: &str) -> String {
    let (mut repaired, mut is_in_string) = (String::with_capacity(text.len()), false);
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            // `\'` may mean the quote alone, so it stays an error.
            '\\' if is_in_string => match characters.next_if(|next| r#""\/bfnrtu'"#.contains(*next)) {
                Some(next) => repaired.extend(['\\', next]),
                None => repaired += r"\\",
            },
            '\0'..' ' if is_in_string => repaired += &format!("\\u{:04x}", u32::from(character)),
            _ => {
                is_in_string ^= character == '"';
                repaired.push(character);
            }
        }
    }
    repaired
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_plain_meaning_is_taken_and_no_other() {
        for (text, meant) in [
            ("{\n\t\"a\": \"x\n\ty\\\"\r\"}", Some(json!({"a": "x\n\ty\"\r"}))),
            (r#"{"a": "\d+\.\\"}"#, Some(json!({"a": r"\d+\.\"}))),
            (r#""{\"a\": 1}""#, Some(json!({"a": 1}))),
            (r#"[{"a": 1}]"#, Some(json!({"a": 1}))),
            (r#"{"a": 1} {"a": 1}"#, Some(json!({"a": 1}))),
            (r#"{"a": 1}{"a": 2}"#, None),
            (r#"[{"a": 1}, {"a": 2}]"#, None),
            (r#"{"a": "it\'s"}"#, None),
            ("{\"a\": \"cut\n", None),
        ] {
            assert_eq!(super::object(text), meant, "{text}");
        }
    }
}

//! The headers that repeat parts of a stateless request, so that a gateway need not read its body.

use std::collections::HashSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

const MARK: &str = "x-mcp-header";

/// A parameter that a tool wants in a header.
#[derive(Clone, Debug, PartialEq)]
pub struct Mirrored {
    header: String,
    path: Vec<String>,
}

/// A server's text never ends a header, or starts another.
fn encode(text: &str) -> String {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~')) && text.trim() == text;
    match is_plain && !(text.starts_with("=?base64?") && text.ends_with("?=")) {
        true => text.into(),
        false => format!("=?base64?{}?=", BASE64_STANDARD.encode(text)),
    }
}

pub(super) fn standard(message: &Value) -> impl Iterator<Item = (String, String)> {
    let params = &message["params"];
    let values =
        [("mcp-method", message["method"].as_str()), ("mcp-name", params["name"].as_str().or(params["uri"].as_str()))];
    values.into_iter().filter_map(|(header, value)| Some((header.into(), encode(value?))))
}

pub fn of_call(mirrored: &[Mirrored], arguments: &Value) -> Vec<(String, String)> {
    let header = |Mirrored { header, path }: &Mirrored| {
        let text = match path.iter().try_fold(arguments, |within, name| within.get(name))? {
            Value::Null => return None,
            Value::String(text) => encode(text),
            other => encode(&other.to_string()),
        };
        Some((format!("mcp-param-{header}"), text))
    };
    mirrored.iter().filter_map(header).collect()
}

/// An error is the end of a sentence about the tool.
pub fn mirrored(schema: &Value) -> Result<Vec<Mirrored>, String> {
    let mut found = Vec::new();
    collect(schema, &[], &mut found)?;
    let distinct: HashSet<_> = found.iter().map(|mirrored| &mirrored.header).collect();
    match distinct.len() == found.len() {
        true => Ok(found),
        false => Err(format!("two of its parameters have the same {MARK}")),
    }
}

fn collect(schema: &Value, path: &[String], found: &mut Vec<Mirrored>) -> Result<(), String> {
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let path = [path, std::slice::from_ref(name)].concat();
        collect(property, &path, found)?;
        let Some(header) = property.get(MARK) else { continue };
        let is_token = |text: &&str| {
            !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c))
        };
        let is_simple = matches!(property["type"].as_str(), Some("string" | "integer" | "boolean"));
        let header = header.as_str().filter(is_token).filter(|_| is_simple);
        let header = header.ok_or_else(|| format!("the {MARK} of its parameter {name} is not valid"))?;
        found.push(Mirrored { header: header.to_ascii_lowercase(), path });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_is_one_header_value_and_comes_back(text in r"(=\?base64\?)?(?s:.){0,12}(\?=)?") {
            let value = encode(&text);
            prop_assert!(value.bytes().all(|byte| matches!(byte, b' '..=b'~')) && value.trim() == value);
            let wrapped = value.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?="));
            prop_assert_eq!(wrapped.map_or(value.clone().into(), |it| BASE64_STANDARD.decode(it).unwrap()), text.as_bytes());
        }
    }
}

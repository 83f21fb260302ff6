//! Compares what a run did with what a case expects.

use base64::prelude::*;
use pinion_test_support::World;
use regex::Regex;
use serde_json::Value;

pub fn check(world: &World, seen: &Value, path: &str, wanted: &Value) -> Result<(), String> {
    let file = |path: &str| std::fs::read(world.path(path)).ok();
    let found = match path.split_once('/') {
        Some(("files", path)) => file(path).map(|bytes| String::from_utf8_lossy(&bytes).into()),
        Some(("bytes", path)) => file(path).map(|bytes| BASE64_STANDARD.encode(bytes).into()),
        _ => select(seen, &path.split('/').collect::<Vec<_>>()),
    };
    let holds = match (wanted, &found) {
        (Value::Object(tests), None) => tests.len() == 1 && tests.get("absent").is_some_and(|absent| absent == true),
        (Value::Object(tests), Some(found)) => {
            !tests.is_empty() && tests.iter().all(|(test, with)| passes(found, test, with))
        }
        _ => found.as_ref().is_some_and(|found| is_like(found, wanted) && is_like(wanted, found)),
    };
    let shown = found.map_or("nothing".into(), |found| abridged(&found.to_string()));
    if holds { Ok(()) } else { Err(format!("  {path}\n    expected {wanted}\n    found    {shown}")) }
}

pub fn select(value: &Value, path: &[&str]) -> Option<Value> {
    let Some((step, rest)) = path.split_first() else { return Some(value.clone()) };
    let Value::Array(items) = value else { return select(value.get(step)?, rest) };
    if let Ok(index) = step.parse::<isize>() {
        return select(
            items.get(if index < 0 { items.len().checked_add_signed(index)? } else { index as usize })?,
            rest,
        );
    }
    let kept = |item: &&Value| match (step.split_once("!="), step.split_once('=')) {
        (Some((field, other)), _) => item[field] != other,
        (_, Some((field, wanted))) => item[field] == wanted,
        _ => *step == "*" || panic!("{step} does not select from a list"),
    };
    let kept = items.iter().filter(kept);
    // After a filter, an index or another filter applies to what is left. Anything else applies to each item.
    match rest.first() {
        Some(next) if *step != "*" && (next.parse::<isize>().is_ok() || next.contains('=')) => {
            select(&kept.cloned().collect(), rest)
        }
        _ => Some(kept.filter_map(|item| select(item, rest)).collect()),
    }
}

fn passes(found: &Value, test: &str, with: &Value) -> bool {
    let text = found.as_str().map_or_else(|| found.to_string(), str::to_owned);
    let mut words =
        with.as_array().map_or(std::slice::from_ref(with), Vec::as_slice).iter().map(|word| word.as_str().unwrap());
    let json = || with.as_str().map_or(with.clone(), |json| serde_json::from_str(json).unwrap());
    match test {
        "has" => words.all(|word| text.contains(word)),
        "lacks" => !words.any(|word| text.contains(word)),
        "matches" => words.all(|pattern| Regex::new(pattern).unwrap().is_match(&text)),
        "len" => *with == found.as_array().map_or(text.len(), Vec::len),
        "max-bytes" => text.len() as u64 <= with.as_u64().unwrap(),
        "like" => is_like(found, &json()),
        "is" => is_like(found, &json()) && is_like(&json(), found),
        "absent" => with == false,
        other => panic!("{other} is no test"),
    }
}

/// Objects may have more fields than the pattern.
pub fn is_like(found: &Value, pattern: &Value) -> bool {
    match (found, pattern) {
        (Value::Object(found), Value::Object(pattern)) => {
            pattern.iter().all(|(name, wanted)| found.get(name).is_some_and(|field| is_like(field, wanted)))
        }
        (Value::Array(found), Value::Array(pattern)) => {
            found.len() == pattern.len() && found.iter().zip(pattern).all(|(item, wanted)| is_like(item, wanted))
        }
        (Value::Number(found), Value::Number(wanted)) => {
            (found.as_f64().unwrap() - wanted.as_f64().unwrap()).abs() < 1e-12
        }
        _ => found == pattern,
    }
}

fn abridged(text: &str) -> String {
    const SHOWN: usize = 1200;
    if text.len() <= 2 * SHOWN {
        return text.into();
    }
    let (head, tail) = (text.floor_char_boundary(SHOWN), text.ceil_char_boundary(text.len() - SHOWN));
    format!("{} … ({} bytes) … {}", &text[..head], text.len(), &text[tail..])
}

//! Lays one layer of settings over another.

use serde_json::{Value, json};

const HOOKS: &str = "hooks";

/// Objects are merged key by key, and hooks add up. Anything else replaces.
pub(crate) fn merge_settings(base: &mut Value, mut over: Value) {
    let hooks = over.as_object_mut().and_then(|keys| keys.shift_remove(HOOKS));
    merge(base, over);
    if let Some((hooks, base)) = hooks.zip(base.as_object_mut()) {
        add_hooks(base.entry(HOOKS).or_insert(Value::Null), hooks);
    }
}

fn merge(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            over.into_iter().for_each(|(key, value)| merge(base.entry(key).or_insert(Value::Null), value));
        }
        (base, over) => *base = over,
    }
}

/// A hook can be a guard, so no value in a later layer takes one away.
fn add_hooks(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (event, added) in over {
                let list = base.entry(event).or_insert(json!([]));
                let mut hooks = items(list.take());
                // A project that serves two agents often has the same hook in the files of both.
                let new: Vec<_> = items(added).into_iter().filter(|hook| !hooks.contains(hook)).collect();
                hooks.extend(new);
                *list = hooks.into();
            }
        }
        (Value::Object(_), _) => {}
        (base, over) => *base = over,
    }
}

fn items(value: Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        other => vec![other],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hooks_add_up_and_cannot_be_taken_away() {
        let mut all = json!({"list": [1], "hooks": {"Stop": ["a"]}});
        for over in [
            json!({"list": [2], "hooks": {"Stop": ["a", "b"], "PreToolUse": ["c"]}}),
            json!({"hooks": {"Stop": [], "PreToolUse": null}}),
            json!({"hooks": null}),
        ] {
            merge_settings(&mut all, over);
        }
        assert_eq!(all, json!({"list": [2], "hooks": {"Stop": ["a", "b"], "PreToolUse": ["c"]}}));
    }
}

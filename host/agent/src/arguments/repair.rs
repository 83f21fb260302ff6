//! Mends slips whose meaning the schema makes certain. It knows no tool.

use pinion_types::Object;
use serde_json::Value;

pub(super) fn repair(schema: &Value, value: &mut Value) {
    let wanted = schema["type"].as_str().unwrap_or_default();
    if let Some(converted) = convert(wanted, value) {
        *value = converted;
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| repair(&schema["items"], item)),
        Value::Object(fields) => {
            fields.retain(|name, field| !field.is_null() || required(schema).any(|required| required == name));
            lift_single_item(schema, fields);
            fields.iter_mut().for_each(|(name, field)| repair(&schema["properties"][name], field));
        }
        _ => {}
    }
}

fn convert(wanted: &str, value: &Value) -> Option<Value> {
    match (wanted, value) {
        ("array" | "object" | "integer" | "number" | "boolean", Value::String(text)) => {
            let inner = pinion_types::parse_storable(text).ok().filter(|inner| !inner.is_string())?;
            Some(convert(wanted, &inner).unwrap_or(inner))
        }
        ("array", Value::Object(_)) => Some(Value::Array(vec![value.clone()])),
        ("string", Value::Number(_) | Value::Bool(_)) => Some(value.to_string().into()),
        _ => None,
    }
}

/// Models give the fields of a list's only item in place of the list.
fn lift_single_item(schema: &Value, fields: &mut Object) {
    for list in required(schema) {
        let keys: Vec<_> = required(&schema["properties"][list]["items"]).collect();
        let loose = |key: &&str| fields.contains_key(*key) && schema["properties"][key].is_null();
        if !fields.contains_key(list) && !keys.is_empty() && keys.iter().all(loose) {
            let item: Object = keys.iter().filter_map(|key| fields.shift_remove_entry(*key)).collect();
            fields.insert(list.into(), Value::Array(vec![item.into()]));
        }
    }
}

fn required(schema: &Value) -> impl Iterator<Item = &str> {
    schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// JSON Schema takes `5.0` for an integer, but a typed reader does not.
pub(super) fn whole_numbers(schema: &Value, value: &mut Value) {
    match value {
        Value::Number(number) if schema["type"] == "integer" && number.is_f64() => {
            if let Some(float) = number.as_f64().filter(|float| float.fract() == 0.0) {
                *value = (float as i64).into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| whole_numbers(&schema["items"], item)),
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(name, field)| whole_numbers(&schema["properties"][name], field));
        }
        _ => {}
    }
}

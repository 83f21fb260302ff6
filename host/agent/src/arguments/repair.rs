//! Mends slips whose meaning the schema makes certain. It knows no tool.

use pinion_types::Object;
use serde_json::Value;

use super::parse;

/// A schema can refer to itself, so references and alternatives are followed only this far.
const MAX_INDIRECTION: usize = 4;

pub(super) struct Repair<'a> {
    root: &'a Value,
    /// A list of strings where text is wanted may be its lines or its words. Beside a JSON file's name it is JSON.
    names_json_file: bool,
}

impl<'a> Repair<'a> {
    pub fn new(root: &'a Value, arguments: &Value) -> Self {
        let mut texts = arguments.as_object().into_iter().flatten().filter_map(|(_, value)| value.as_str());
        Self { root, names_json_file: texts.any(|text| text.ends_with(".json")) }
    }

    pub fn value(&self, schema: &'a Value, value: &mut Value) {
        let forms = self.forms(schema, MAX_INDIRECTION);
        if !forms.iter().any(|(kind, _)| is_of(kind, value))
            && let Some(converted) = forms.iter().find_map(|(kind, schema)| self.convert(kind, schema, value))
        {
            *value = converted;
        }
        // Among several alternatives of one type, it is not certain which was meant.
        let mut fitting = forms.iter().filter(|(kind, _)| is_of(kind, value));
        let (Some((_, schema)), None) = (fitting.next(), fitting.next()) else { return };
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(&schema["items"], item)),
            Value::Object(fields) => {
                fields.retain(|name, field| !field.is_null() || required(schema).any(|required| required == name));
                correct_names(schema, fields);
                lift_single_item(schema, fields);
                fields.iter_mut().for_each(|(name, field)| self.value(&schema["properties"][name], field));
            }
            Value::String(text) => {
                let choices = schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str);
                match_name(text, choices).into_iter().for_each(|choice| *text = choice.into());
            }
            _ => {}
        }
    }

    /// Each type that a schema allows, with the part of the schema that describes it.
    fn forms(&self, schema: &'a Value, depth: usize) -> Vec<(&'a str, &'a Value)> {
        let kinds = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
        let implied = (schema["type"].is_null() && schema["properties"].is_object()).then_some("object");
        let own: Vec<_> = kinds.iter().filter_map(Value::as_str).chain(implied).map(|kind| (kind, schema)).collect();
        if !own.is_empty() || depth == 0 {
            return own;
        }
        let referred = schema["$ref"].as_str().and_then(|place| self.root.pointer(place.strip_prefix('#')?));
        let alternatives = ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
        referred.into_iter().chain(alternatives).flat_map(|inner| self.forms(inner, depth - 1)).collect()
    }

    fn convert(&self, wanted: &str, schema: &Value, value: &Value) -> Option<Value> {
        match (wanted, value) {
            ("array" | "object" | "integer" | "number" | "boolean", Value::String(text)) => {
                let parsed = parse::lenient(text).and_then(|inner| match is_of(wanted, &inner) {
                    true => Some(inner),
                    false => inner.is_object().then(|| self.convert(wanted, schema, &inner))?,
                });
                let is_only_item = schema["items"]["type"] == "string" && !text.trim_start().starts_with('[');
                parsed.or_else(|| is_only_item.then(|| Value::Array(vec![value.clone()])))
            }
            ("array", Value::Object(_)) => Some(Value::Array(vec![value.clone()])),
            ("string", Value::Array(items)) if items.iter().all(Value::is_string) && !self.names_json_file => None,
            ("string", Value::Array(_) | Value::Object(_)) => Some(format!("{value:#}").into()),
            ("string", Value::Number(_) | Value::Bool(_)) => Some(value.to_string().into()),
            _ => None,
        }
    }
}

fn is_of(kind: &str, value: &Value) -> bool {
    match value {
        Value::Null => kind == "null",
        Value::Bool(_) => kind == "boolean",
        Value::Number(_) => kind == "integer" || kind == "number",
        Value::String(_) => kind == "string",
        Value::Array(_) => kind == "array",
        Value::Object(_) => kind == "object",
    }
}

/// The known name that `given` is, or else the only one that differs from it just in letter case, `_`, `-` or blanks.
pub(crate) fn match_name<'a>(given: &str, known: impl Iterator<Item = &'a str> + Clone) -> Option<&'a str> {
    let letters = |name: &str| name.to_lowercase().replace(|c: char| c == '_' || c == '-' || c.is_whitespace(), "");
    known.clone().find(|name| *name == given).or_else(|| {
        let wanted = letters(given);
        let mut alike = known.filter(|name| letters(name) == wanted);
        alike.next().filter(|_| alike.next().is_none())
    })
}

/// Models write `old_text` for `oldText`.
fn correct_names(schema: &Value, fields: &mut Object) {
    let known: Vec<_> = schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect();
    for given in fields.keys().cloned().collect::<Vec<_>>() {
        if let Some(meant) = match_name(&given, known.iter().copied()).filter(|meant| !fields.contains_key(*meant))
            && let Some(value) = fields.shift_remove(&given)
        {
            fields.insert(meant.into(), value);
        }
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

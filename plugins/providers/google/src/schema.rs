//! A tool's schema, as Gemini takes it.

use serde_json::{Map, Value};

pub fn parameters(json: &str) -> Map<String, Value> {
    let mut schema: Map<String, Value> = serde_json::from_str(json).unwrap_or_default();
    schema.entry("type").or_insert("object".into());
    const_to_enum(&mut schema);
    schema
}

/// Gemini ignores `const`, and its `enum` takes only strings and numbers.
fn const_to_enum(schema: &mut Map<String, Value>) {
    if schema.get("const").is_some_and(|value| value.is_string() || value.is_number()) {
        let only = schema.shift_remove("const");
        schema.insert("enum".into(), Value::from_iter(only));
    }
    for (keyword, value) in schema {
        let inner = match (keyword.as_str(), value) {
            // These hold data, in which `const` is no keyword.
            ("const" | "default" | "enum" | "example" | "examples", _) => continue,
            ("properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions", Value::Object(map)) => {
                map.values_mut().collect()
            }
            (_, Value::Array(list)) => list.iter_mut().collect(),
            (_, one) => vec![one],
        };
        inner.into_iter().filter_map(Value::as_object_mut).for_each(const_to_enum);
    }
}

#[test]
fn only_the_keyword_const_changes() {
    use serde_json::json;
    let schema = |word: Value, number: Value| {
        let properties = json!({
            "const": word, "default": {"items": {"anyOf": [number, {"const": true}]}}, "data": {"default": {"const": 1}}
        });
        json!({"type": "object", "properties": properties, "$defs": {"enum": word}})
    };
    let before = schema(json!({"const": "a"}), json!({"const": 1})).to_string();
    assert_eq!(Value::from(parameters(&before)), schema(json!({"enum": ["a"]}), json!({"enum": [1]})));
}

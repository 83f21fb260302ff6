//! Slips that the schema explains are mended, and the rest is refused.

use serde_json::json;

use crate::fakes::Rig;

#[tokio::test]
async fn arguments_are_mended_or_refused() {
    let schema = json!({
        "type": "object",
        "properties": {
            "text": {"type": "string"},
            "count": {"type": "integer", "minimum": 0},
            "flag": {"type": "boolean"},
            "items": {"type": "array", "items": {"type": "object", "properties": {"old": {"type": "string"}}, "required": ["old"]}},
            "tags": {"anyOf": [{"$ref": "#/$defs/tags"}, {"type": "null"}]},
            "mode": {"type": ["string", "null"], "enum": ["read-only", "off", null]},
        },
        "$defs": {"tags": {"type": "array", "items": {"type": "string"}}},
        "required": ["items"],
    });
    let one = json!([{"old": "a"}]);
    let deep = (0..110).fold(json!(1), |inner, _| json!([inner]));
    for (given, expected) in [
        (json!({"items": one, "text": "[1]", "other": 1}), Ok(json!({"items": one, "text": "[1]", "other": 1}))),
        (json!({"items": one.to_string()}), Ok(json!({"items": one}))),
        (json!({"items": {"old": "a"}}), Ok(json!({"items": one}))),
        (json!({"items": r#"{"old": "a"}"#}), Ok(json!({"items": one}))),
        (json!({"old": "a"}), Ok(json!({"items": one}))),
        (json!({"items": [], "count": null}), Ok(json!({"items": []}))),
        (json!({"items": [], "count": 5.0}), Ok(json!({"items": [], "count": 5}))),
        (
            json!({"items": [], "count": "5", "flag": "true", "text": 7}),
            Ok(json!({"items": [], "count": 5, "flag": true, "text": "7"})),
        ),
        (json!({"items": [], "text": {"a": 1}}), Ok(json!({"items": [], "text": "{\n  \"a\": 1\n}"}))),
        (json!({"items": [], "text": ["a"]}), Err("text: the value is not of type \"string\"")),
        (json!({"items": "[{\"old\": \"a\tb\"}]"}), Ok(json!({"items": [{"old": "a\tb"}]}))),
        (json!({"Items": [{"OLD": "a"}]}), Ok(json!({"items": one}))),
        (json!({"items": [], "tags": "[\"a\"]"}), Ok(json!({"items": [], "tags": ["a"]}))),
        (json!({"items": [], "tags": "a"}), Ok(json!({"items": [], "tags": ["a"]}))),
        (json!({"items": [], "mode": "Read Only"}), Ok(json!({"items": [], "mode": "read-only"}))),
        (json!({"items": [], "count": 1.5}), Err("count: the value is not of type \"integer\"")),
        (json!({"items": [], "count": -1}), Err("minimum of 0")),
        (json!({"items": [{}]}), Err("items/0: \"old\" is a required property")),
        (json!({"items": null}), Err("items: the value is not of type \"array\"")),
        (json!({"items": [], "other": deep}), Err("levels deep")),
    ] {
        let rig = Rig::with_schema(schema.clone(), vec![vec![given.clone()]]);
        rig.agent.prompt("go".into()).await.unwrap();
        let result = &rig.story()[2];
        match expected {
            Ok(arguments) => assert_eq!(*result, format!("result: {arguments}")),
            Err(words) => assert!(result.starts_with("error") && result.contains(words), "{given}: {result}"),
        }
    }
}

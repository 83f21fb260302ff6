//! A tool as a line of TypeScript, which is shorter than its schema and what a model knows best.

use pinion_sdk::tools::{ListedTool, gist};
use serde_json::Value;

const MAX_DEPTH: usize = 6;
/// References can repeat one another without end.
const MAX_PARTS: usize = 500;
const NOTE_CHARS: usize = 120;

pub fn of(tool: &ListedTool, description: &str) -> String {
    let parse = |json: &str| serde_json::from_str::<Value>(json).unwrap_or_default();
    let (input, extra) = (parse(&tool.definition.parameters), parse(tool.extra.as_deref().unwrap_or_default()));
    let output = extra.get("outputSchema").map(|schema| format!(": Promise<{}>", type_of(schema))).unwrap_or_default();
    let comment: String = description.trim().lines().map(|line| format!("// {line}\n")).collect();
    format!("{comment}tools.{}({}){output}", tool.definition.name.replace('-', "_"), type_of(&input))
}

fn type_of(schema: &Value) -> String {
    Writer { root: schema, parts: 0 }.write(schema, 0)
}

struct Writer<'a> {
    root: &'a Value,
    parts: usize,
}

impl<'a> Writer<'a> {
    fn write(&mut self, schema: &'a Value, depth: usize) -> String {
        // An MCP tool's output schema is put inside that of its result, and its references still start from itself.
        if ["$defs", "definitions"].iter().any(|key| schema.get(key).is_some() && self.root.get(key).is_none()) {
            self.root = schema;
        }
        self.parts += 1;
        if depth > MAX_DEPTH || self.parts > MAX_PARTS {
            return "unknown".into();
        }
        if let Some(target) = schema["$ref"].as_str().and_then(|to| self.root.pointer(to.strip_prefix('#')?)) {
            return self.write(target, depth + 1);
        }
        if let Some(values) =
            schema["enum"].as_array().map(Vec::as_slice).or(schema.get("const").map(std::slice::from_ref))
        {
            return values.iter().map(Value::to_string).collect::<Vec<_>>().join(" | ");
        }
        for (keyword, joint) in [("anyOf", " | "), ("oneOf", " | "), ("allOf", " & ")] {
            if let Some(parts) = schema[keyword].as_array().filter(|_| schema["properties"].is_null()) {
                return parts.iter().map(|part| self.write(part, depth + 1)).collect::<Vec<_>>().join(joint);
            }
        }
        let kinds = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
        let written = kinds.iter().map(|kind| match kind.as_str() {
            Some("array") => match self.write(&schema["items"], depth + 1) {
                item if item.contains(' ') => format!("Array<{item}>"),
                item => item + "[]",
            },
            Some("object") | None if schema["properties"].is_object() => self.object(schema, depth),
            Some("integer") => "number".into(),
            other => other.unwrap_or("unknown").into(),
        });
        written.collect::<Vec<String>>().join(" | ")
    }

    fn object(&mut self, schema: &'a Value, depth: usize) -> String {
        let fields = schema["properties"].as_object().into_iter().flatten().map(|(name, field)| {
            let is_required = schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
            let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_$".contains(c));
            let name = if is_plain { name.clone() } else { Value::from(&**name).to_string() };
            let note = field["description"].as_str().map(|note| format!(" /* {} */", gist(note, NOTE_CHARS)));
            let mark = if is_required { "" } else { "?" };
            format!("{name}{mark}: {}{}", self.write(field, depth + 1), note.unwrap_or_default())
        });
        format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn schemas_become_types() {
        let node = json!({"properties": {"a": {"$ref": "#"}, "b": {"$ref": "#"}, "c": {"$ref": "#"}}});
        assert!(super::type_of(&node).len() < 2000);
        let schema = json!({
            "type": "object",
            "properties": {
                "n": {"type": ["integer", "null"], "description": "How many\nand more"},
                "a-b": {"type": "array", "items": {"$ref": "#/$defs/kind"}},
                "any": {"anyOf": [{"type": "array", "items": {"type": "string"}}, {"const": 1}, true]},
            },
            "required": ["n"],
            "$defs": {"kind": {"enum": ["x", "y"]}},
        });
        let expected = r#"{n: number | null /* How many */, "a-b"?: Array<"x" | "y">, any?: string[] | 1 | unknown}"#;
        assert_eq!(super::type_of(&schema), expected);
        assert_eq!(super::type_of(&json!({"properties": {"inner": schema}})), format!("{{inner?: {expected}}}"));
    }
}

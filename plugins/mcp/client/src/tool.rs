//! A tool, as a server describes it.

use serde_json::{Value, json};

use crate::link::headers::{self, Mirrored};

#[derive(Clone)]
pub struct Tool {
    pub name: String,
    pub description: String,
    /// The schemas are kept as text, which takes far less memory.
    pub parameters: String,
    pub extra: String,
    /// A parameter's name that some providers refuse, and with it the whole request.
    pub odd_parameter: Option<String>,
    pub mirrored: Vec<Mirrored>,
}

impl Tool {
    pub fn read(mut tool: Value, mirrors: bool) -> Result<Self, String> {
        let name =
            tool["name"].as_str().filter(|name| !name.is_empty()).ok_or("Skipped a tool with no name.")?.to_owned();
        let mut schema = Some(tool["inputSchema"].take()).filter(Value::is_object).unwrap_or_else(|| json!({}));
        schema["type"] = "object".into();
        if !schema["properties"].is_object() {
            schema["properties"] = json!({});
        }
        let mirrored = if mirrors { headers::mirrored(&schema) } else { Ok(Vec::new()) };
        let is_usual = |name: &str| {
            (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
        };
        let mut parameters = schema["properties"].as_object().into_iter().flat_map(|all| all.keys());
        // A script gets the whole result, of which the tool's own schema describes one field.
        let structured = tool.get("outputSchema").map(|schema| ("structuredContent".to_owned(), schema.clone()));
        let fields = [("content".into(), json!({"type": "array"})), ("isError".into(), json!({"type": "boolean"}))];
        let output = structured
            .map(|field| json!({"type": "object", "properties": Value::from_iter(fields.into_iter().chain([field]))}));
        Ok(Self {
            description: tool["description"].as_str().or(tool["title"].as_str()).unwrap_or(&name).into(),
            extra: json!({"outputSchema": output, "annotations": tool["annotations"]}).to_string(),
            odd_parameter: parameters.find(|name| !is_usual(name)).cloned(),
            mirrored: mirrored.map_err(|cause| format!("Skipped the tool {name}: {cause}."))?,
            parameters: schema.to_string(),
            name,
        })
    }
}

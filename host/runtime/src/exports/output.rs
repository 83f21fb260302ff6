//! Converts and checks what a tool gives back.

use pinion_types::{Content, Image, Object, ToolDefinition, ToolOutput};
use serde_json::{Value, json};

use super::messages;
use crate::bindings::wit::types as wit;

/// A result stays in the history, so one that no model can take would fail every later request.
const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_OUTPUT_BYTES: usize = 32 << 20;

/// `other_bytes` count towards the limit too. An error says what the content holds.
pub(crate) fn checked_content(content: Vec<wit::Content>, mut other_bytes: usize) -> Result<Vec<Content>, String> {
    let mut text_bytes = 0;
    for piece in &content {
        match piece {
            wit::Content::Text(text) => text_bytes += size_of::<Content>() + text.len(),
            wit::Content::Image(image) if Image::TYPES.contains(&image.mime_type.as_str()) => {
                other_bytes += size_of::<Content>() + image.data.len();
            }
            wit::Content::Image(_) => return Err(format!("an image that is not one of {}", Image::TYPES.join(", "))),
        }
    }
    if text_bytes > MAX_TEXT_BYTES {
        return Err(format!("more than {} MiB of text", MAX_TEXT_BYTES >> 20));
    }
    if other_bytes > MAX_OUTPUT_BYTES {
        return Err(format!("more than {} MiB of images and details", MAX_OUTPUT_BYTES >> 20));
    }
    Ok(messages::lift_content(content))
}

pub(crate) fn checked(output: wit::ToolOutput) -> ToolOutput {
    let display_bytes = output.details.as_ref().map_or(0, String::len) + output.view.as_ref().map_or(0, view_bytes);
    let content = match checked_content(output.content, display_bytes) {
        Ok(content) => content,
        Err(what) => return ToolOutput::error(format!("The tool ran, but its result is withheld: it had {what}.")),
    };
    // Details are only for display, so bad ones are kept as text and the result still counts.
    let mut details = output.details.map(|json| pinion_types::parse_details(&json).unwrap_or(Value::String(json)));
    if let Some(view) = output.view
        && let Value::Object(fields) = details.get_or_insert_with(|| Object::new().into())
    {
        fields.insert("view".into(), view_as_json(view));
    }
    ToolOutput { content, details, is_error: output.is_error }
}

fn view_bytes(view: &wit::View) -> usize {
    match view {
        wit::View::Diff(diff) => diff.path.len() + diff.patch.len(),
        wit::View::Code(code) => code.language.len() + code.text.len(),
        wit::View::Table(table) => {
            let rows = table.rows.iter().chain([&table.columns]);
            rows.map(|row| size_of::<Value>() * (1 + row.len()) + row.iter().map(String::len).sum::<usize>()).sum()
        }
        wit::View::Markdown(text) => text.len(),
        wit::View::Lines(view) => view.lines().map(|line| size_of::<Value>() + line.len()).sum(),
    }
}

fn view_as_json(view: wit::View) -> Value {
    match view {
        wit::View::Diff(diff) => json!({"type": "diff", "path": diff.path, "patch": diff.patch}),
        wit::View::Code(code) => json!({"type": "code", "language": code.language, "text": code.text}),
        wit::View::Table(table) => json!({"type": "table", "columns": table.columns, "rows": table.rows}),
        wit::View::Markdown(text) => json!({"type": "markdown", "text": text}),
        wit::View::Lines(wit::LinesView { head, folded, unfolded }) => {
            json!({"type": "lines", "head": head, "folded": folded, "unfolded": unfolded})
        }
    }
}

impl wit::LinesView {
    pub(crate) fn lines(&self) -> impl Iterator<Item = &String> {
        [&self.head, &self.folded, &self.unfolded].into_iter().flatten().flatten()
    }
}

/// A view stays in the details.
pub(crate) fn lower(output: &ToolOutput) -> wit::ToolOutput {
    let (content, details) = (messages::lower_content(&output.content), output.details.as_ref().map(Value::to_string));
    wit::ToolOutput { content, details, view: None, is_error: output.is_error }
}

pub(crate) fn lower_definition(tool: &ToolDefinition) -> wit::ToolDefinition {
    let ToolDefinition { name, description, parameters } = tool;
    wit::ToolDefinition { name: name.clone(), description: description.clone(), parameters: parameters.to_string() }
}

/// What a plugin says of its own failure is shown, and may be saved.
pub(crate) fn reason(mut text: String) -> String {
    const MAX_REASON_BYTES: usize = 4000;
    text.truncate(text.floor_char_boundary(MAX_REASON_BYTES));
    text
}

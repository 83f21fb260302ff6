//! Turns a file that the user names into part of a prompt.

use std::path::Path;
use std::sync::Arc;

use pinion_agent::{Progress, Tool};
use pinion_runtime::PluginTool;
use pinion_types::{Content, ToolCall, text_of};
use serde_json::json;

use crate::Result;
use crate::files::{problem, read_bytes, to_text};

/// Images are decoded and resized in a plugin, never in the host.
const IMAGE_READER: &str = "read";

pub(crate) async fn load(path: &Path, tools: &[Arc<PluginTool>]) -> Result<Vec<Content>> {
    let bytes = read_bytes(path)?.ok_or_else(|| problem(path, "there is no such file."))?;
    let quoted =
        |text: &str| Content::text(format!("<file name={path:?}>\n{}\n</file>\n", text.trim_end_matches('\n')));
    let not_text = match to_text(path, &bytes) {
        Ok(text) => return Ok(vec![quoted(&text)]),
        Err(not_text) => not_text,
    };
    let Some(reader) = tools.iter().find(|tool| tool.definition().name == IMAGE_READER) else { return Err(not_text) };
    let call = ToolCall {
        name: IMAGE_READER.into(),
        arguments: json!({"path": path.to_string_lossy()}),
        ..ToolCall::default()
    };
    let mut output = reader.run(&call, Progress::default()).await;
    let note = text_of(&output.content);
    output.content.retain(|piece| matches!(piece, Content::Image(_)));
    if output.content.is_empty() {
        return Err(problem(path, format!("only UTF-8 text and images can be attached. {note}")));
    }
    Ok([quoted(&note)].into_iter().chain(output.content).collect())
}

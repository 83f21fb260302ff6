//! Turns a file or an image from the user into part of a prompt.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use base64::prelude::*;
use pinion_agent::{Progress, Tool};
use pinion_types::{Content, Image, ToolCall, text_of};
use serde_json::json;

use crate::files::{problem, read_bytes, to_text};
use crate::{Error, Result};

/// Images are decoded and resized in a plugin, never in the host.
const IMAGE_READER: &str = "read";

/// A file's text, as content for a prompt.
pub fn quoted_file(name: &str, text: &str) -> Content {
    Content::text(format!("<file name={name:?}>\n{}\n</file>\n", text.trim_end_matches('\n')))
}

/// An image stays in the history, so one that no model can take would fail every later request.
pub(crate) async fn fit_to_send(image: Image, temp_dir: &Path, tools: &[Arc<dyn Tool>]) -> Result<Image> {
    let unfit = |reason: &str| Error::Invalid(format!("An image of the prompt cannot be sent: {reason}."));
    if !Image::TYPES.contains(&image.mime_type.as_str()) {
        return Err(unfit(&format!("its type is none of {}", Image::TYPES.join(", "))));
    }
    let bytes = BASE64_STANDARD.decode(&image.data).ok().filter(|bytes| !bytes.is_empty());
    let bytes = bytes.ok_or_else(|| unfit("its data is not plain base64"))?;
    // Its size in bytes says nothing of its size in pixels, so each one is resized like a file.
    let mut file = tempfile::NamedTempFile::new_in(temp_dir)?;
    file.write_all(&bytes)?;
    let mut read = load(file.path(), tools).await.unwrap_or_default();
    Ok(if let Some(Content::Image(resized)) = read.pop() { resized } else { image })
}

pub(crate) async fn load(path: &Path, tools: &[Arc<dyn Tool>]) -> Result<Vec<Content>> {
    let bytes = read_bytes(path)?.ok_or_else(|| problem(path, "there is no such file."))?;
    let quoted = |text: &str| quoted_file(&path.to_string_lossy(), text);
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
        return Err(problem(path, format!("only text and images can be attached. {note}")));
    }
    Ok([quoted(&note)].into_iter().chain(output.content).collect())
}

//! Turns what a server gives into what a model can read.

use base64::prelude::{BASE64_STANDARD, Engine};
use pinion_sdk::Content;
use pinion_sdk::tool::{Output, foreign};
use serde_json::{Value, json};

pub const MAX_TEXT_BYTES: usize = 20 << 10;
/// Attachments past this count are not even saved.
const MAX_ATTACHMENTS: usize = 20;

/// A script gets all of the result as data, so nothing is saved for it.
pub fn of_call(server: &str, result: Value, is_nested: bool) -> Output {
    let mut result = if result.is_object() { result } else { json!({}) };
    if !result["content"].is_array() {
        result["content"] = json!([]);
    }
    let blocks = result["content"].as_array().into_iter().flatten();
    let mut content = pieces(server, blocks.clone().filter(|block| !is_nested || block["text"].is_string()));
    let has_text = |block: &Value| block["text"].as_str().is_some_and(|text| !text.trim().is_empty());
    if !blocks.into_iter().any(has_text) && !result["structuredContent"].is_null() {
        content.insert(0, Content::Text(result["structuredContent"].to_string()));
    }
    let output =
        if result["isError"] == true { output(content, is_nested).failed() } else { output(content, is_nested) };
    if !is_nested {
        return output;
    }
    if let Some(fields) = result.as_object_mut() {
        fields.retain(|field, _| !matches!(field.as_str(), "_meta" | "resultType"));
    }
    output.with_value(result)
}

/// Text that is too long is cut as one, however many pieces it came in.
pub fn output(content: Vec<Content>, is_nested: bool) -> Output {
    let text_of = |piece: &Content| if let Content::Text(text) = piece { Some(text.clone()) } else { None };
    let mut text = content.iter().filter_map(text_of).collect::<Vec<_>>().join("\n");
    if is_nested {
        text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
    }
    let images = content.into_iter().filter(|piece| matches!(piece, Content::Image(_)));
    match images.collect::<Vec<_>>() {
        images if text.trim().is_empty() && images.is_empty() => Output::text("(no content)"),
        images if text.trim().is_empty() => Output::new(images),
        images => Output::new([Content::Text(foreign::text(text, MAX_TEXT_BYTES))].into_iter().chain(images).collect()),
    }
}

/// Takes content blocks, and the contents of resources.
pub fn pieces<'a>(server: &str, blocks: impl Iterator<Item = &'a Value>) -> Vec<Content> {
    let mut attachments = 0;
    let piece = |block: &Value| {
        let block = block.get("resource").unwrap_or(block);
        let field = |name: &str| block[name].as_str();
        match (field("text"), field("data").or(field("blob")), field("uri")) {
            (Some(text), ..) => Some(Content::Text(text.into())),
            (_, Some(base64), _) if let Some(text) = as_text(field("mimeType"), base64) => Some(Content::Text(text)),
            (_, Some(base64), _) => {
                attachments += 1;
                match attachments {
                    ..=MAX_ATTACHMENTS => Some(foreign::binary(field("mimeType").unwrap_or("unknown"), base64)),
                    _ if attachments > MAX_ATTACHMENTS + 1 => None,
                    _ => Some(Content::Text(format!("[Only the first {MAX_ATTACHMENTS} images and files are kept.]"))),
                }
            }
            (_, _, Some(uri)) => {
                let about = [field("name"), field("description")].into_iter().flatten().map(|it| format!(" {it}."));
                let about: String = about.collect();
                Some(Content::Text(format!(
                    "[The resource {uri} of the server {server}, for read_mcp_resource.{about}]"
                )))
            }
            _ => Some(Content::Text(block.to_string())),
        }
    };
    blocks.filter_map(piece).collect()
}

/// Python's SDK sends as a blob whatever a resource returns as bytes, also if its type says that it is text.
fn as_text(mime_type: Option<&str>, base64: &str) -> Option<String> {
    let essence = mime_type?.split(';').next()?;
    let is_text = essence.starts_with("text/") || ["json", "xml", "yaml"].iter().any(|kind| essence.ends_with(kind));
    let bytes = is_text.then(|| BASE64_STANDARD.decode(base64).ok())??;
    String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))
}

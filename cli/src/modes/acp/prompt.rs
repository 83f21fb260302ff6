//! Turns the editor's content blocks into a prompt.

use agent_client_protocol::Result;
use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource};
use pinion::AgentSession;
use pinion::types::{Content, Image};
use url::Url;

use super::{failure, invalid};
use crate::modes::Prompt;

/// A larger file is only named, and the model reads what it needs.
const MAX_LINKED_BYTES: u64 = 100 << 10;

pub async fn read(session: &AgentSession, blocks: Vec<ContentBlock>) -> Result<Prompt> {
    let (mut typed, mut attached) = (String::new(), Vec::new());
    let picture = |data, mime_type| Content::Image(Image { data, mime_type });
    for block in blocks {
        match block {
            ContentBlock::Text(text) => typed += &text.text,
            ContentBlock::Image(image) => attached.push(picture(image.data, image.mime_type)),
            ContentBlock::ResourceLink(link) => {
                mention(&mut typed, &link.uri);
                let path = Url::parse(&link.uri)
                    .ok()
                    .filter(|url| url.fragment().is_none())
                    .and_then(|url| url.to_file_path().ok());
                if let Some(path) = path
                    .filter(|path| path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_LINKED_BYTES))
                {
                    attached.extend(session.attachment(&path).await.unwrap_or_default());
                }
            }
            ContentBlock::Resource(embedded) => match embedded.resource {
                EmbeddedResourceResource::TextResourceContents(file) => {
                    attached.push(pinion::quoted_file(&mention(&mut typed, &file.uri), &file.text));
                }
                EmbeddedResourceResource::BlobResourceContents(file) => {
                    mention(&mut typed, &file.uri);
                    attached.extend(
                        file.mime_type.filter(|kind| kind.starts_with("image/")).map(|kind| picture(file.blob, kind)),
                    );
                }
                _ => return Err(invalid("A prompt can embed only text and images.")),
            },
            _ => return Err(invalid("A prompt can hold only text, images and files.")),
        }
    }
    Prompt::with_attached(session, "", &typed, attached).map_err(failure)
}

/// Names a resource where the user has put it: a file by its path and its lines, if any. Returns that name.
fn mention(typed: &mut String, uri: &str) -> String {
    let as_path = |url: Url| {
        let lines = url.fragment().map(|lines| format!("#{lines}")).unwrap_or_default();
        Some(format!("{}{lines}", url.to_file_path().ok()?.display()))
    };
    let name =
        Url::parse(uri).ok().filter(|url| url.scheme() == "file").and_then(as_path).unwrap_or_else(|| uri.into());
    let gap = if typed.is_empty() || typed.ends_with(char::is_whitespace) { "" } else { " " };
    *typed += &format!("{gap}@{name} ");
    name
}

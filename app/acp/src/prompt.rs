//! Turns the editor's content blocks into a prompt.

use std::path::PathBuf;

use agent_client_protocol::Result;
use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource, PromptRequest};
use base64::prelude::{BASE64_STANDARD, Engine};
use pinion::types::{Content, Image};
use pinion::{AgentSession, quoted_file};
use pinion_headless::Prompt;
use url::Url;

use crate::error::{failure, invalid};

/// A larger file is only named, and the model reads what it needs.
const MAX_LINKED_BYTES: u64 = 100 << 10;

/// What is kept of a request while it waits for its turn.
#[derive(Default)]
pub struct PendingPrompt {
    typed: String,
    attached: Vec<Attached>,
}

enum Attached {
    Content(Content),
    Link(PathBuf),
}

impl PendingPrompt {
    pub fn of(request: PromptRequest) -> Result<Self> {
        let (mut draft, mut follows_text) = (Self::default(), false);
        for block in request.prompt {
            let is_text = matches!(block, ContentBlock::Text(_));
            if is_text && follows_text && !draft.typed.ends_with('\n') {
                draft.typed.push('\n');
            }
            // An image leaves no mark in the text, so the texts around it are still neighbours.
            follows_text = is_text || (follows_text && matches!(block, ContentBlock::Image(_)));
            draft.add(block)?;
        }
        Ok(draft)
    }

    fn add(&mut self, block: ContentBlock) -> Result<()> {
        let image_content = |data, mime_type| Content::Image(Image { data, mime_type });
        let content = match block {
            ContentBlock::Text(text) => {
                self.typed += &text.text;
                return Ok(());
            }
            ContentBlock::ResourceLink(link) => {
                self.mention(&link.uri);
                let whole_file = Url::parse(&link.uri).ok().filter(|url| url.fragment().is_none());
                self.attached.extend(whole_file.and_then(|url| url.to_file_path().ok()).map(Attached::Link));
                return Ok(());
            }
            ContentBlock::Image(image) => image_content(image.data, image.mime_type),
            ContentBlock::Resource(embedded) => match embedded.resource {
                EmbeddedResourceResource::TextResourceContents(file) => {
                    quoted_file(&self.mention(&file.uri), &file.text)
                }
                EmbeddedResourceResource::BlobResourceContents(file) => {
                    let name = self.mention(&file.uri);
                    match file.mime_type {
                        Some(kind) if Image::TYPES.contains(&&*kind) => image_content(file.blob, kind),
                        _ => quoted_file(&name, &text_of_blob(&file.blob)),
                    }
                }
                _ => return Err(invalid("A prompt can embed only text and images.")),
            },
            _ => return Err(invalid("A prompt can contain only text, images and files.")),
        };
        self.attached.push(Attached::Content(content));
        Ok(())
    }

    /// Names a resource where the user has put it: a file by its path and its lines, if any. Returns that name.
    fn mention(&mut self, uri: &str) -> String {
        let as_path = |url: Url| {
            let lines = url.fragment().map(|lines| format!("#{lines}")).unwrap_or_default();
            Some(format!("{}{lines}", url.to_file_path().ok()?.display()))
        };
        let name =
            Url::parse(uri).ok().filter(|url| url.scheme() == "file").and_then(as_path).unwrap_or_else(|| uri.into());
        let gap = if self.typed.is_empty() || self.typed.ends_with(char::is_whitespace) { "" } else { " " };
        self.typed += &format!("{gap}@{name} ");
        name
    }

    /// Reads the linked files as they are now.
    pub async fn finish(self, session: &AgentSession) -> Result<Prompt> {
        let mut contents = Vec::new();
        for attached in self.attached {
            match attached {
                Attached::Content(content) => contents.push(content),
                Attached::Link(path) => {
                    if path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_LINKED_BYTES) {
                        contents.extend(session.attachment(&path).await.unwrap_or_default());
                    }
                }
            }
        }
        Prompt::with_attached(session, "", &self.typed, contents).map_err(failure)
    }
}

/// Decodes a blob, since an editor sends as a blob whatever it does not know to be text.
fn text_of_blob(base64: &str) -> String {
    let text = BASE64_STANDARD.decode(base64).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    text.filter(|text| !text.contains('\0')).unwrap_or_else(|| "[Binary data omitted.]".into())
}

//! What the user types or attaches: commands, skills, templates, prompts, files and images.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::prelude::*;
use pinion_agent::{Progress, Tool};
use pinion_config::to_text;
use pinion_error::{Error, Result};
use pinion_lane::Command;
use pinion_resources::Reader;
use pinion_types::{Content, Image, ToolCall, UserMessage, text_of};
use serde_json::json;

use super::AgentSession;

/// Images are decoded and resized in a plugin, never in the host.
const IMAGE_READER: &str = "read";

impl AgentSession {
    /// The commands, in the order in which they win.
    pub fn commands(&self) -> Vec<Command> {
        self.lane.tools.current().commands()
    }

    /// Takes typed text through plugins' commands, `input` hooks, skills and templates, in that order.
    /// Returns what to send or to queue, or `None` if a plugin has dealt with it.
    ///
    /// The agent may then read the paths that the text names.
    pub async fn interpret(&self, text: &str, images: Vec<Image>) -> Result<Option<UserMessage>> {
        self.interpret_with_quotes(text, None, images).await
    }

    /// Interprets a text that may quote others, such as piped input. Only the paths in `own_words` become readable.
    pub async fn interpret_with_quotes(
        &self,
        text: &str,
        own_words: Option<&str>,
        images: Vec<Image>,
    ) -> Result<Option<UserMessage>> {
        self.start().await;
        self.lane.user_spoke(!self.agent().is_busy());
        let (toolset, typed) = (self.lane.tools.current(), text.strip_prefix('/').unwrap_or_default());
        let (name, arguments) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
        if let Some(plugin) = self.lane.tools.plugin_for_command(name).await {
            let ran = plugin.run_command(&toolset.environment, name, arguments.trim()).await;
            return ran
                .map(|prompt| (!prompt.is_empty()).then(|| UserMessage::new(prompt)))
                .map_err(|error| Error::Command { plugin: plugin.manifest().name.clone(), error });
        }
        self.lane.host.check_guards().await?;
        self.open_mentioned(own_words.unwrap_or(text));
        let Some((text, images)) = self.lane.hooks.filter_input(text.into(), images).await else { return Ok(None) };
        let text = Some(self.expand(&text)?).filter(|text| !text.trim().is_empty());
        let mut content = Vec::from_iter(text.map(Content::text));
        // A remote session's tools can read only this temp folder of the user's machine.
        let policy = self.policy();
        let temp_dir = if self.origin.remote.is_some() { policy.private_temp() } else { policy.temp_dir() };
        for image in images {
            let image = fit_to_send(image, temp_dir, &toolset.all_tools).await?;
            content.push(Content::Image(image));
        }
        if content.is_empty() {
            return Err(Error::Invalid("The prompt is empty.".into()));
        }
        Ok(Some(UserMessage::new(content)))
    }

    /// A text file or an image, as content for a prompt. The agent can read the file from then on.
    pub async fn attachment(&self, path: &Path) -> Result<Vec<Content>> {
        let (path, bytes) = self.machine().read_named(path)?;
        self.lane.host.secrets.notice(&path);
        let toolset = self.lane.tools.current();
        toolset.environment.record_shown(&pinion_runtime::SessionAccess::seen_files(&*self.lane), &path);
        load_attachment(&path, &bytes, &toolset.all_tools).await
    }

    /// Saves a file of the user's, such as a pasted image, where the agent can read it. Returns its path there.
    pub async fn save_temp_file(&self, suffix: &str, data: Vec<u8>) -> Result<PathBuf> {
        let is_plain = suffix.len() <= 16 && suffix.chars().all(|c| c.is_ascii_alphanumeric() || c == '.');
        if !is_plain {
            return Err(Error::Invalid(format!("{suffix:?} is not a valid file ending. Use one such as \".png\".")));
        }
        let (backend, suffix) = (self.environment().backend.clone(), suffix.to_owned());
        let save =
            move || backend.create_temp(&suffix).and_then(|(path, _)| backend.write(&path, &data).map(|()| path));
        let saved = tokio::task::spawn_blocking(save).await.map_err(std::io::Error::from)?;
        saved.map_err(|cause| Error::Invalid(format!("Cannot save the file: {cause}.")))
    }

    /// Expands `/skill:name …` or `/template …`. Any other text stays as it is.
    pub fn expand(&self, text: &str) -> Result<String> {
        let (context, in_memory) = (&self.lane.host.context, &self.origin.options.resources);
        let reader = Reader { context, policy: self.policy(), in_memory };
        Ok(self.loaded().resources.expand(&reader, text)?.unwrap_or_else(|| text.into()))
    }
}

/// A file's text, as content for a prompt.
pub fn quoted_file(name: &str, text: &str) -> Content {
    Content::text(format!("<file name={name:?}>\n{}\n</file>\n", text.trim_end_matches('\n')))
}

/// An image stays in the history, so one that no model can take would fail every later request.
async fn fit_to_send(image: Image, temp_dir: &Path, tools: &[Arc<dyn Tool>]) -> Result<Image> {
    let unfit = |reason: &str| Error::Invalid(format!("Cannot send an image in the prompt: {reason}."));
    if !Image::TYPES.contains(&image.mime_type.as_str()) {
        return Err(unfit(&format!("its type is not one of {}", Image::TYPES.join(", "))));
    }
    let bytes = BASE64_STANDARD.decode(&image.data).ok().filter(|bytes| !bytes.is_empty());
    let bytes = bytes.ok_or_else(|| unfit("its data is not valid base64"))?;
    // Its size in bytes says nothing of its size in pixels, so each one is resized like a file.
    let mut file = tempfile::NamedTempFile::new_in(temp_dir)?;
    file.write_all(&bytes)?;
    let mut read = load_attachment(file.path(), &bytes, tools).await.unwrap_or_default();
    Ok(if let Some(Content::Image(resized)) = read.pop() { resized } else { image })
}

async fn load_attachment(path: &Path, bytes: &[u8], tools: &[Arc<dyn Tool>]) -> Result<Vec<Content>> {
    let quoted = |text: &str| quoted_file(&path.to_string_lossy(), text);
    let not_text = match to_text(path, bytes) {
        Ok(text) => return Ok(vec![quoted(&text)]),
        Err(not_text) => not_text,
    };
    let Some(reader) = tools.iter().find(|tool| tool.definition().name == IMAGE_READER) else { return Err(not_text) };
    let arguments = json!({"path": path.to_string_lossy()});
    let call = ToolCall { name: IMAGE_READER.into(), arguments, ..ToolCall::default() };
    let mut output = reader.run(&call, Progress::default()).await;
    let note = text_of(&output.content);
    output.content.retain(|piece| matches!(piece, Content::Image(_)));
    if output.content.is_empty() {
        return Err(Error::file(path, format!("only text and images can be attached. {note}")));
    }
    Ok([quoted(&note)].into_iter().chain(output.content).collect())
}

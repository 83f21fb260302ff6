//! Tool calls as an editor shows them: with a kind, a place in a file, and diffs.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use agent_client_protocol::v1::schema::{
    ContentBlock, Diff, ImageContent, SessionUpdate, ToolCall, ToolCallContent, ToolCallLocation, ToolCallStatus,
    ToolCallUpdate, ToolCallUpdateFields, ToolKind,
};
use pinion::Options;
use pinion::types::{Content, Message, ToolOutput, now_ms, subject};
use pinion_console::shorten;
use serde_json::Value;

use crate::editor::{escaped, fenced};

const MAX_TITLE_CHARS: usize = 200;
const MAX_OLD_FILE_BYTES: u64 = 1 << 20;

/// The calls that have begun, by id.
pub struct Calls {
    options: Options,
    open: HashMap<String, OpenCall>,
    /// An editor needs an id to be unique in the session, and some servers count from zero in each reply.
    used_ids: HashSet<String>,
}

#[derive(Default)]
struct OpenCall {
    /// The id that the editor knows the call by.
    id: String,
    path: Option<PathBuf>,
    /// The new content, if the call writes a whole file.
    written: Option<String>,
    overwritten: Option<String>,
}

pub fn block(content: &Content, as_text: impl Fn(&str) -> String) -> Option<ContentBlock> {
    match content {
        Content::Text { text } => Some(as_text(text).into()),
        Content::Image(image) => Some(ContentBlock::Image(ImageContent::new(&image.data, &image.mime_type))),
        Content::Unknown => None,
    }
}

fn kind(tool: &str) -> ToolKind {
    match tool {
        "read" | "ls" => ToolKind::Read,
        "edit" | "write" => ToolKind::Edit,
        "grep" | "find" => ToolKind::Search,
        "bash" | "job" => ToolKind::Execute,
        _ => ToolKind::Other,
    }
}

fn location(path: &Path, line: &Value) -> ToolCallLocation {
    ToolCallLocation::new(path).line(line.as_u64().and_then(|line| line.try_into().ok()))
}

fn change(id: &str, fields: ToolCallUpdateFields) -> SessionUpdate {
    SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id.to_owned(), fields))
}

impl Calls {
    pub fn new(options: Options) -> Self {
        Self { options, open: HashMap::new(), used_ids: HashSet::new() }
    }

    /// Reserves the ids of a saved session's calls, since the editor may still show them.
    pub fn reserve_ids(&mut self, messages: &[Arc<Message>]) {
        for message in messages {
            let Message::Assistant(reply) = &**message else { continue };
            self.used_ids.extend(reply.calls().map(|call| call.id.clone()));
        }
    }

    fn unique_id(&mut self, id: &str) -> String {
        let id =
            if self.used_ids.contains(id) { format!("{id}-{}-{}", now_ms(), self.used_ids.len()) } else { id.into() };
        self.used_ids.insert(id.clone());
        id
    }

    pub fn begin(&mut self, id: &str, tool: &str, arguments: &Value) -> SessionUpdate {
        let (argument, about) = subject(arguments).unwrap_or_default();
        let title = match kind(tool) {
            // An editor shows the title of a command as code.
            ToolKind::Execute if argument == "command" => about.into(),
            _ => escaped(&shorten(&format!("{tool} {about}"), MAX_TITLE_CHARS)),
        };
        let path = arguments["path"].as_str().map(|path| self.resolve(path));
        let locations = Vec::from_iter(path.as_deref().map(|path| location(path, &arguments["offset"])));
        let written = arguments["content"].as_str().filter(|_| tool == "write").map(Into::into);
        let unique_id = self.unique_id(id);
        self.open.insert(id.into(), OpenCall { id: unique_id.clone(), path, written, overwritten: None });
        let call = ToolCall::new(unique_id, title).name(tool).kind(kind(tool)).status(ToolCallStatus::InProgress);
        SessionUpdate::ToolCall(call.locations(locations).raw_input(arguments.clone()))
    }

    /// Resolves a call's path. The tools drop a leading `@`, unless it is part of a real name.
    fn resolve(&self, path: &str) -> PathBuf {
        let is_real = || self.options.resolve(path.split('/').next().unwrap_or(path)).exists();
        self.options.resolve(path.strip_prefix('@').filter(|_| !is_real()).unwrap_or(path))
    }

    /// Keeps what a call is about to overwrite, for its diff.
    pub fn remember_file(&mut self, id: &str) {
        if let Some(OpenCall { path: Some(path), written: Some(_), overwritten, .. }) = self.open.get_mut(id)
            && path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_OLD_FILE_BYTES)
        {
            *overwritten = std::fs::read_to_string(path).ok();
        }
    }

    pub fn progress(&self, id: &str, partial: &ToolOutput) -> SessionUpdate {
        change(self.open.get(id).map_or(id, |open| &open.id), ToolCallUpdateFields::new().content(self.shown(partial)))
    }

    pub fn end(&mut self, id: &str, output: &ToolOutput) -> SessionUpdate {
        let open = self.open.remove(id).unwrap_or_else(|| OpenCall { id: id.into(), ..OpenCall::default() });
        let details = output.details.as_ref().unwrap_or(&Value::Null);
        let status = if output.is_error { ToolCallStatus::Failed } else { ToolCallStatus::Completed };
        let fields = ToolCallUpdateFields::new().status(status);
        let fields = match (open.path.filter(|_| !output.is_error), open.written, details["patch"].as_str()) {
            (Some(path), Some(text), _) => {
                fields.content(vec![Diff::new(path, text).old_text(open.overwritten).into()])
            }
            (Some(path), _, Some(patch)) => {
                fields.content(diffs(&path, patch)).locations(vec![location(&path, &details["firstChangedLine"])])
            }
            _ => fields.content(self.shown(output)),
        };
        change(&open.id, fields)
    }

    /// Ends the calls that never got a result.
    pub fn abandon(&mut self) -> impl Iterator<Item = SessionUpdate> {
        self.open.drain().map(|(_, open)| change(&open.id, ToolCallUpdateFields::new().status(ToolCallStatus::Failed)))
    }

    fn shown(&self, output: &ToolOutput) -> Vec<ToolCallContent> {
        let view = &output.details.as_ref().unwrap_or(&Value::Null)["view"];
        match ["type", "text", "path", "patch"].map(|name| view[name].as_str()) {
            [Some("diff"), _, Some(path), Some(patch)] => diffs(&self.options.resolve(path), patch),
            [Some("code"), Some(text), ..] => vec![fenced(text).into()],
            _ => output.content.iter().filter_map(|content| block(content, fenced)).map(Into::into).collect(),
        }
    }
}

/// Turns each hunk of a patch into a diff.
fn diffs(path: &Path, patch: &str) -> Vec<ToolCallContent> {
    let changes = pinion_text::patch::unified(patch);
    let hunks = changes.split(|change| change.number.is_none()).map(|hunk| {
        let without =
            |sign| String::from_iter(hunk.iter().filter(|line| line.sign != sign).flat_map(|line| [line.text, "\n"]));
        Diff::new(path, without('-')).old_text(without('+')).into()
    });
    hunks.collect()
}

//! Tools that the model can call.

mod finished;
pub mod foreign;
pub mod limits;
pub mod paths;
pub mod plain_text;
mod rows;
pub mod shell;
pub mod update;

use std::fmt::Display;

pub use finished::Finished;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::bindings::pinion::plugin::progress::Progress;
use crate::bindings::pinion::plugin::types::ToolOutput;
pub use crate::bindings::pinion::plugin::types::{CodeView, DiffView, LinesView, TableView, View};
use crate::bindings::tool::exports::pinion::plugin::tool as contract;
use crate::export::{Exported, log_panics};
use crate::{Content, Error, Image};
pub use rows::Rows;

const VALUE: &str = "value";

/// A tool. The type that implements it holds a call's arguments.
pub trait Tool: DeserializeOwned {
    /// Runs one call. The model reads an error as a failed result.
    fn run(self, call: &Call) -> Result<Output>;
}

/// The call that is running.
pub struct Call {
    /// The model's id for it. It is empty for a shell command that the user has typed.
    pub id: String,
    /// The name that the manifest gives the tool which was called.
    pub name: String,
    /// A plugin makes the call, and can use its result as data. See [`Output::with_value`].
    pub is_nested: bool,
    progress: Option<Progress>,
}

impl Call {
    /// A call for a unit test. Its progress goes nowhere.
    pub fn for_test(name: &str) -> Self {
        Self { id: "test".into(), name: name.into(), is_nested: false, progress: None }
    }

    /// Shows the output so far, in place of the last update. An aborted call's result is its last update.
    pub fn progress(&self, partial: Output) {
        self.progress.iter().for_each(|progress| progress.update(&partial.0));
    }
}

/// What a call gives back.
#[derive(Clone, Debug, PartialEq)]
pub struct Output(pub(crate) ToolOutput);

impl Output {
    /// Text for the model.
    pub fn text(text: impl Into<String>) -> Self {
        Self::new(vec![Content::Text(text.into())])
    }

    /// Text and images for the model.
    pub fn new(content: Vec<Content>) -> Self {
        Self(ToolOutput { content, details: None, view: None, is_error: false })
    }

    /// Adds an image for the model.
    pub fn with_image(mut self, image: Image) -> Self {
        self.0.content.push(Content::Image(image));
        self
    }

    /// Sets data for display, which the model never sees.
    pub fn with_details(mut self, details: Value) -> Self {
        self.0.details = Some(details.to_string());
        self
    }

    /// Adds the result as data, for a plugin that has made the call.
    pub fn with_value(self, value: Value) -> Self {
        let mut details = self.details();
        details.insert(VALUE.into(), value);
        self.with_details(details.into())
    }

    /// The result as data, if the tool has given that.
    pub fn value(&self) -> Option<Value> {
        self.details().remove(VALUE)
    }

    /// The details, if they are an object.
    pub fn details(&self) -> Map<String, Value> {
        self.0.details.as_deref().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }

    /// Sets how the user is shown the result.
    pub fn with_view(mut self, view: View) -> Self {
        self.0.view = Some(view);
        self
    }

    /// Whether the call failed.
    pub fn is_error(&self) -> bool {
        self.0.is_error
    }

    /// The text that the model reads.
    pub fn to_text(&self) -> String {
        crate::compaction::plain_text(&self.0.content)
    }

    /// Puts `text` in place of what the model reads.
    pub fn with_text(mut self, text: impl Into<String>) -> Self {
        self.0.content = vec![Content::Text(text.into())];
        self
    }

    /// What the model reads.
    pub fn content(&self) -> &[Content] {
        &self.0.content
    }

    /// Marks the call as failed.
    pub fn failed(mut self) -> Self {
        self.0.is_error = true;
        self
    }
}

/// Why a call failed, in words that the model can act on.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure(pub String);

impl Failure {
    /// A failure with this message.
    pub fn new(message: impl Display) -> Self {
        Self(message.to_string())
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error.message)
    }
}

/// The result of a tool's work. `?` passes on an import's error.
pub type Result<T> = std::result::Result<T, Failure>;

impl<T: Tool> contract::Guest for Exported<T> {
    fn run(call: contract::Call, progress: Progress) -> ToolOutput {
        log_panics();
        let is_nested = call.parent.is_some();
        let outcome = serde_json::from_str::<T>(&call.arguments)
            .map_err(|cause| Failure(format!("Invalid arguments for {}: {cause}.", call.name)))
            .and_then(|tool| tool.run(&Call { id: call.id, name: call.name, is_nested, progress: Some(progress) }));
        outcome.unwrap_or_else(|Failure(message)| Output::text(message).failed()).0
    }
}

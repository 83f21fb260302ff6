//! The calls that a script has made, for the user to see.

use pinion_sdk::tool::{CodeView, Output, View};
use pinion_sdk::tools::gist;
use serde_json::{Value, json};

const MAX_ARGUMENT_CHARS: usize = 200;
/// While the script runs. Each update holds all that is shown.
const LATEST: usize = 10;

#[derive(serde::Serialize)]
struct Logged {
    name: String,
    /// The start of their JSON.
    arguments: String,
    status: Status,
}

#[derive(Clone, Copy, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Unfinished,
    Done,
    Failed,
}

#[derive(Default)]
pub struct CallLog(Vec<Logged>);

impl CallLog {
    /// Returns its number.
    pub fn begin(&mut self, name: &str, arguments: &Value) -> usize {
        let arguments = gist(&arguments.to_string(), MAX_ARGUMENT_CHARS);
        self.0.push(Logged { name: name.into(), arguments, status: Status::Unfinished });
        self.0.len() - 1
    }

    pub fn end(&mut self, number: usize, status: Status) {
        self.0[number].status = status;
    }

    /// Shows the calls above the text of `output`, and keeps them in its details.
    pub fn add_to(&self, output: Output, is_final: bool) -> Output {
        let shown = &self.0[if is_final { 0 } else { self.0.len().saturating_sub(LATEST) }..];
        if shown.is_empty() {
            return output;
        }
        let line = |Logged { name, arguments, status }: &Logged| {
            format!("{} {name} {arguments}\n", ["…", "✓", "✗"][*status as usize])
        };
        let text = shown.iter().map(line).chain([output.to_text()]).collect();
        output.with_details(json!({"calls": shown})).with_view(View::Code(CodeView { language: "text".into(), text }))
    }
}

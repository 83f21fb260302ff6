//! The front ends. Each only drives an `AgentSession`.

pub mod acp;
pub mod json;
mod lines;
pub mod print;
mod prompts;
pub mod rpc;
pub mod terminal;

use std::io;

pub use prompts::{Ending, Prompt, run_all, run_prompts, until_stopped};
use serde_json::Value;

use crate::output;

/// What a call is about, with the name of that argument.
pub fn subject(arguments: &Value) -> Option<(&'static str, &str)> {
    const FIRST_OF: [&str; 6] = ["command", "pattern", "path", "query", "url", "task"];
    FIRST_OF.into_iter().find_map(|name| Some((name, arguments[name].as_str()?)))
}

/// The exit code for output that could not be written. A reader that has seen enough, such as `head`, is no error.
pub fn output_failed(cause: &io::Error) -> u8 {
    const SIGPIPE_EXIT: u8 = 141;
    if cause.kind() == io::ErrorKind::BrokenPipe {
        return SIGPIPE_EXIT;
    }
    output::report(&format!("The output cannot be written: {cause}."));
    1
}

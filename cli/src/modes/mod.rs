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

use crate::output;

/// The exit code for output that could not be written. A reader that has seen enough, such as `head`, is no error.
pub fn output_failed(cause: &io::Error) -> u8 {
    const SIGPIPE_EXIT: u8 = 141;
    if cause.kind() == io::ErrorKind::BrokenPipe {
        return SIGPIPE_EXIT;
    }
    output::report(&format!("The output cannot be written: {cause}."));
    1
}

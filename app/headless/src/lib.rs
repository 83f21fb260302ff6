//! Runs a session with no screen: the modes [`print`](mod@print), [`json`] and [`rpc`], and the prompt loop that evals
//! and editors share with them.

pub mod arguments;
pub mod json;
pub mod json_lines;
pub mod print;
mod prompts;
pub mod rpc;
mod run;

pub use prompts::{Prompt, Series, run_all, until_stopped};
pub use run::Run;

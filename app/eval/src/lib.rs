//! Runs a suite of tasks, to compare models, prompts, plugins or settings.
//!
//! A trial is one variant's try at one case, in a fresh copy of the case's files, so running it again is safe. Each
//! result is saved as it comes, and an interrupted suite goes on where it was.

mod check;
mod report;
mod results;
mod runner;
mod scratch;
mod suite;
mod trial;
mod variants;

pub use report::merge;
pub use runner::Runner;
pub use suite::Suite;
pub use trial::{Timeouts, Trial};
pub use variants::ApplyFlags;

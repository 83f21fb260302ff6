//! Runs many tasks side by side: a batch, which gives patches, or a suite, which compares models, prompts or plugins.
//!
//! Each task starts from fresh files, so running it again is safe. Each result is saved as it comes, and an interrupted
//! run goes on where it was. A trial is one variant's try at one case of a suite.

mod attempt;
mod batch;
mod check;
mod fleet;
mod journal;
mod page;
mod pool;
mod report;
mod results;
mod runner;
mod scratch;
mod suite;
mod throttle;
mod trial;
mod variants;

pub use batch::Batch;
pub use fleet::Fleet;
pub use report::merge;
pub use runner::Runner;
pub use suite::Suite;
pub use trial::{Timeouts, Trial};
pub use variants::ApplyFlags;

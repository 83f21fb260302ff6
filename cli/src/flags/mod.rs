//! Every flag, defined once. `--help`, the man page, the completions and `docs/cli.md` all come from here.

mod agent;
mod args;
mod of_plugins;
mod place;
mod server;
mod terminal;

pub use agent::AgentFlags;
pub use args::{Args, Mode};
pub use place::Place;
pub use server::{ServerFlags, SessionFlags};
pub use terminal::TerminalFlags;

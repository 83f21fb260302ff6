//! The terminal interface.
//!
//! One loop reads keys, applies what the session and plugins have sent, and draws. All else is a task on the same thread,
//! which awaits the session or a dialog and changes the state that the next frame shows.
//!
//! The interface knows the session only through RPC's commands and records, so it is the same for one that is served.
//!
//! Each layer uses only those before it: `config`, `transcript`, `state`, `session`, `view`, `commands`, `input`,
//! `startup`, `event_loop`.

mod commands;
mod config;
mod event_loop;
mod format;
mod input;
mod logins;
mod onboarding;
mod session;
mod startup;
mod state;
mod transcript;
mod view;

pub use config::Overrides;
pub use event_loop::{is_attended, run};
pub use session::Served;
pub use startup::Start;

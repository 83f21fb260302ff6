//! The side of a remote that runs on the user's machine.

mod askpass;
mod binary;
mod bootstrap;
mod connection;
mod container;
mod escapes;
mod mirror;
mod ports;
mod process;
mod remote;
mod session;
mod shell;
mod transport;

pub(crate) use askpass::act_as_askpass;
pub use askpass::{Prompter, set_prompter};
pub(crate) use binary::note_own_binary;
pub use bootstrap::Progress;
pub use remote::{Remote, disconnect};
pub use session::{Home, RemoteSession};

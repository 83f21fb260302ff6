//! Runs a session's tools on another machine, while the loop, the plugins, the session and the keys stay on this one.
//!
//! The other side runs this same program as a *helper*, with the code that serves a local session: its backend, sandbox,
//! secrets and snapshots. One byte stream joins the two, so ssh, containers and pods differ only in the command that
//! opens it. The helper outlives that stream, and each message is numbered, so a new stream goes on where the last broke.
//!
//! The helper is not trusted. All that it can send is a `Report`, and none names a file or a program of this machine.

mod address;
mod channel;
mod client;
mod link;
mod protocol;
mod server;

use std::process::ExitCode;

pub use address::Address;
pub use client::{Home, Progress, Prompter, Remote, RemoteSession, disconnect, set_prompter};

/// Acts as the helper, or as ssh's password prompt, if the program was started as one. Returns the exit code then.
///
/// A program that calls this first in `main` is itself copied to remotes. Any other copies the `pinion` on its `PATH`.
pub fn take_over() -> Option<ExitCode> {
    let arguments: Vec<_> = std::env::args_os().take(5).collect();
    let done = match &arguments[..] {
        [_, flag, rest @ ..] if flag == protocol::HELPER_FLAG => server::run(rest),
        [name, question] if let Some(asked) = client::act_as_askpass(name.as_ref(), question) => asked,
        _ => {
            client::note_own_binary();
            return None;
        }
    };
    Some(done.inspect_err(|cause| eprintln!("{cause}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS))
}

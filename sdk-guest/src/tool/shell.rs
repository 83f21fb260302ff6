//! Runs a script in the user's shell. The manifest has to list the settings `shellPath` and `shellCommandPrefix`.

use super::{Failure, Result};
use crate::process::{self, Command};
use crate::state::setting;
use crate::{Error, ErrorKind};

const SHELLS: [&str; 4] = ["bash", "/bin/bash", "sh", "/bin/sh"];

/// The sandbox's refusals reach a command as ordinary errors, which each program words in its own way.
const SIGNS_OF_REFUSAL: [&str; 8] = [
    "permission denied",
    "read-only file system",
    "operation not permitted",
    "device or resource busy",
    "sandbox does not allow",
    // Git's words for a repository outside, and for a file that is hidden.
    "unable to create temporary object directory",
    "unsupported file type",
    "can only add regular files",
];
const SIGNS_OF_NO_NETWORK: [&str; 10] = [
    "could not resolve",
    "name resolution",
    "eai_again",
    "network is unreachable",
    "connection refused",
    "connect to",
    "tunnel",
    "proxy",
    "error: 403",
    "403 forbidden",
];

/// Calls `start` with each shell in turn, until it finds one. Both streams go down one pipe.
pub fn start<T>(script: &str, start: impl Fn(&Command) -> std::result::Result<T, Error>) -> Result<T> {
    let script = match setting::<String>("shellCommandPrefix")? {
        Some(prefix) if !prefix.is_empty() => format!("{prefix}\n{script}"),
        _ => script.into(),
    };
    let start = |shell: &str| {
        let args = vec!["-c".into(), script.clone()];
        start(&Command {
            program: shell.into(),
            args,
            env: Vec::new(),
            cwd: None,
            pipe_stdin: false,
            merge_stderr: true,
        })
    };
    if let Some(shell) = setting::<String>("shellPath")?.filter(|shell| !shell.is_empty()) {
        return start(&shell).map_err(|error| {
            Failure(format!("{} The shell {shell} is set by shellPath in settings.json.", error.message))
        });
    }
    for shell in SHELLS {
        match start(shell) {
            Err(error) if error.kind == ErrorKind::NotFound => {}
            started => return Ok(started?),
        }
    }
    Err(Failure::new("Neither bash nor sh was found. Install one, or set shellPath in settings.json."))
}

/// What the sandbox forbids, if a command's output looks as if it has met that.
pub fn likely_refusal(output: &str) -> Option<String> {
    let output = output.to_ascii_lowercase();
    let shows = |signs: &[&str]| signs.iter().any(|sign| output.contains(sign));
    (shows(&SIGNS_OF_REFUSAL) || (shows(&SIGNS_OF_NO_NETWORK) && process::is_network_closed())).then(refusal).flatten()
}

/// Blames the sandbox, and says what it forbids. `None` if it is off.
pub fn refusal() -> Option<String> {
    process::confinement().map(|limits| format!("The sandbox is the likely cause. {limits}"))
}

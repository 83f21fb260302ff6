//! Runs a script in the user's shell. The manifest has to list the settings `shellPath` and `shellCommandPrefix`.

use super::{Failure, Result};
use crate::process::{self, Command};
use crate::state::setting;
use crate::{Error, ErrorKind};

const SHELLS: [&str; 4] = ["bash", "/bin/bash", "sh", "/bin/sh"];

/// The sandbox's refusals reach a command as ordinary errors, which each program words in its own way.
const SIGNS_OF_REFUSAL: [&str; 5] = [
    "permission denied",
    "read-only file system",
    "operation not permitted",
    "device or resource busy",
    // These are git's words for a repository outside.
    "unable to create temporary object directory",
];
/// A program that ignores the proxy meets these. What the proxy refuses, the host itself adds to the result.
const SIGNS_OF_NO_NETWORK: [&str; 4] = ["could not resolve", "name resolution", "eai_again", "network is unreachable"];
/// A path in a folder that the sandbox hides looks missing.
const SIGNS_OF_HIDING: [&str; 4] = ["/home/", "/root/", "/users/", "../"];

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
    let workspace = crate::fs::workspace().to_ascii_lowercase();
    let misses_outside = |line: &str| {
        line.contains("no such file")
            && !line.contains(&workspace)
            && SIGNS_OF_HIDING.iter().any(|sign| line.contains(sign))
    };
    let is_cut_off = || shows(&SIGNS_OF_NO_NETWORK) && process::is_network_closed();
    (shows(&SIGNS_OF_REFUSAL) || output.lines().any(misses_outside) || is_cut_off()).then(refusal).flatten()
}

/// Blames the sandbox, and says what it forbids. `None` if it is off.
pub fn refusal() -> Option<String> {
    process::confinement().map(|limits| format!("Sandbox: The sandbox is the likely cause. {limits}"))
}

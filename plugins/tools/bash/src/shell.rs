//! Picks the shell and starts it.

use pinion_sdk::process::{self, Child, Command};
use pinion_sdk::tool::{Failure, Result};
use pinion_sdk::ErrorKind;
use pinion_sdk::state::setting;

const SHELLS: [&str; 4] = ["bash", "/bin/bash", "sh", "/bin/sh"];

pub fn spawn(script: &str) -> Result<Child> {
    let script = match setting::<String>("shellCommandPrefix")? {
        Some(prefix) if !prefix.is_empty() => format!("{prefix}\n{script}"),
        _ => script.into(),
    };
    let start = |shell: &str| {
        process::spawn(&Command {
            program: shell.into(),
            args: vec!["-c".into(), script.clone()],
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

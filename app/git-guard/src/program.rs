//! Runs the user's own programs for a command, and gives git settings through its environment.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::Stdio;

use pinion_sandbox::Policy;
use pinion_sandbox::extension::real_path;
use tokio::process::Command;

/// A program that runs outside the sandbox with the user's environment. It is not looked for, and does not start,
/// where the agent can write, and it has no terminal to ask in.
#[allow(unsafe_code)]
pub fn users_program(policy: &Policy, name: &str) -> Command {
    let (config, layout, mut command) = (&policy.config, policy.layout(), Command::new(name));
    let is_safe = |folder: &PathBuf| {
        !folder.starts_with(policy.project()) && real_path(folder).is_ok_and(|real| !layout.rules.is_writable(&real))
    };
    let search_path = std::env::join_paths(config.listed_folders("PATH").filter(is_safe)).unwrap_or_default();
    command.env_clear().envs(&config.variables).env("GIT_TERMINAL_PROMPT", "0").current_dir("/");
    command.env("PATH", if search_path.is_empty() { "/usr/bin:/bin".into() } else { search_path });
    command.stdin(Stdio::null()).stdout(Stdio::piped()).kill_on_drop(true);
    // SAFETY: the closure makes one system call, which is async-signal-safe.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
    command
}

/// Adds a key and its value to those that git takes from the environment. They beat its files, and yield to `-c`.
pub fn add_git_setting(variables: &mut BTreeMap<OsString, OsString>, (key, value): (&str, &str)) {
    let count = variables.get(OsStr::new("GIT_CONFIG_COUNT")).and_then(|count| count.to_str()?.parse().ok());
    let number: usize = count.unwrap_or(0);
    variables.insert(format!("GIT_CONFIG_KEY_{number}").into(), key.into());
    variables.insert(format!("GIT_CONFIG_VALUE_{number}").into(), value.into());
    variables.insert("GIT_CONFIG_COUNT".into(), (number + 1).to_string().into());
}

//! The flags that spread a batch or an eval over Temporal's workers.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use pinion::Options;
use pinion_eval::Fleet;

/// Workers have their own settings and their own share of the budget.
const OWN_FLAGS: [&str; 3] = ["--agent-dir", "--budget", "--temporal"];

#[derive(Debug, clap::Args)]
pub struct FleetFlags {
    /// Run on the workers of this Temporal server, which have to share the folder of --out. It needs pinion-fleet
    #[arg(long, value_name = "ADDRESS", requires = "out")]
    temporal: Option<String>,

    /// Cancel the run that is going on there, and end its commands
    #[arg(long, requires = "temporal")]
    cancel: bool,

    /// A worker's input, in place of the one that the user named.
    #[arg(long, hide = true)]
    pub job: Option<PathBuf>,

    /// A worker runs this, and holds its stdin open.
    #[arg(long, hide = true)]
    pub supervised: bool,
}

impl FleetFlags {
    /// Each job gets this process's own arguments, and then flags that override some. `replaced` are the paths that those do.
    pub fn fleet(&self, subcommand: &str, options: &Options, replaced: [&Path; 2]) -> Result<Option<Fleet>> {
        let Some(address) = self.temporal.clone() else { return Ok(None) };
        let mut words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
        let mut arguments = Vec::new();
        while let Some(word) = words.next() {
            ensure!(
                !word.contains("--api-key"),
                "A key would be saved in the shared folder. Set it on the workers instead."
            );
            match OWN_FLAGS.iter().find_map(|flag| word.strip_prefix(flag)) {
                Some("") => _ = words.next(),
                Some(value) if value.starts_with('=') => {}
                _ => arguments.push(word),
            }
        }
        // The flags that every command takes may come before its name.
        let name = arguments.iter().position(|word| word == subcommand).unwrap_or_default();
        arguments[..=name].rotate_right(1);
        let names_file = |word: &str| {
            Path::new(word).is_relative() && Path::new(word).exists() && !replaced.contains(&word.as_ref())
        };
        let needs_cwd = arguments[1..].iter().flat_map(|word| word.split(['=', ' '])).any(names_file);
        Ok(Some(Fleet { address, arguments, cwd: needs_cwd.then(|| options.workspace.clone()), cancels: self.cancel }))
    }
}

//! The log of what plugins tried and were refused.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use pinion_config::{Config, Context, read_text};
use pinion_error::Result;
use pinion_runtime::DenialSink;
use serde::{Deserialize, Serialize};

/// The log's files, the older one first.
const LOG_FILES: [&str; 2] = ["denied.old.jsonl", "denied.jsonl"];
const MAX_LOG_BYTES: u64 = 1 << 20;
/// This limit is for each session. More lines would let a plugin push its own earlier ones out of the log.
const MAX_LINES_PER_PLUGIN: usize = 100;
const MAX_MESSAGE_BYTES: usize = 1000;

/// A use of a capability that was not granted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Denial {
    /// The time, in milliseconds since 1970.
    pub timestamp: u64,
    /// The plugin's name.
    pub plugin: String,
    /// The workspace that the plugin ran in.
    pub workspace: String,
    /// Says what was refused, and how to allow it.
    pub message: String,
}

/// The refusals that were logged, the oldest first.
pub fn denials(context: &Context) -> Result<Vec<Denial>> {
    let mut found = Vec::new();
    for name in LOG_FILES {
        let text = read_text(&context.agent_dir.join(name))?.unwrap_or_default();
        found.extend(text.lines().filter_map(|line| serde_json::from_str::<Denial>(line).ok()));
    }
    Ok(found)
}

/// Logs each different refusal once, and tells the user of a plugin's first.
pub fn denial_log(context: &Context, config: &Config) -> DenialSink {
    let (folder, workspace) = (context.agent_dir.clone(), config.workspace.display().to_string());
    let warn = context.warning_sink();
    let logged = Mutex::new(HashSet::<(String, String)>::new());
    Arc::new(move |plugin, message| {
        let message = &message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)];
        let mut logged = logged.lock().unwrap();
        let count = logged.iter().filter(|(name, _)| name == plugin).count();
        if count >= MAX_LINES_PER_PLUGIN || !logged.insert((plugin.into(), message.into())) {
            return;
        }
        let (timestamp, workspace) = (pinion_types::now_ms(), workspace.clone());
        let denial = Denial { timestamp, plugin: plugin.into(), workspace, message: message.into() };
        let saved = append(&folder, &denial);
        if count == 0 || saved.is_err() {
            warn(format!("{message} Run `pinion plugin denials` to list denied actions."));
        }
    })
}

fn append(folder: &Path, denial: &Denial) -> io::Result<()> {
    let [old, current] = LOG_FILES.map(|name| folder.join(name));
    fs::create_dir_all(folder)?;
    if current.metadata().is_ok_and(|log| log.len() > MAX_LOG_BYTES) {
        fs::rename(&current, old)?;
    }
    let mut log = File::options().append(true).create(true).mode(0o600).open(current)?;
    log.write_all((serde_json::to_string(denial)? + "\n").as_bytes())
}

//! Finds the `AGENTS.md` and `CLAUDE.md` files that apply to a workspace.

use std::path::{Path, PathBuf};

use pinion_sandbox::Policy;

use crate::{Notice, NoticeSink, files};

/// The first of these in each folder counts.
const NAMES: [&str; 7] =
    ["AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "agents.md", "CLAUDE.md", "CLAUDE.MD", "claude.md"];

pub(crate) struct InstructionFile {
    pub path: PathBuf,
    pub text: String,
}

/// The user's own file, and then those from the root down to the workspace.
pub(crate) fn find(agent_dir: &Path, policy: &Policy, notices: &NoticeSink) -> Vec<InstructionFile> {
    let mut folders: Vec<_> = policy.workspace().ancestors().chain([agent_dir]).collect();
    folders.reverse();
    let (mut found, mut seen) = (Vec::new(), Vec::new());
    for folder in folders {
        let Some(path) = NAMES.iter().map(|name| folder.join(name)).find(|path| path.is_file()) else { continue };
        // A repository could link its file to one that holds a key.
        let real = policy.readable(&path.to_string_lossy()).map(|real| real.path().to_owned());
        let real = real.map_err(|cause| files::problem(&path, cause));
        match real.and_then(|real| Ok((files::read_text(&real)?.unwrap_or_default(), real))) {
            Ok((text, real)) if text.trim().is_empty() || seen.contains(&real) => {}
            Ok((text, real)) => {
                seen.push(real);
                found.push(InstructionFile { path, text: text.trim().into() });
            }
            Err(cause) => notices(Notice::Warning(format!("Skipped {cause}"))),
        }
    }
    found
}

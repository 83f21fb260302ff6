//! Finds the `AGENTS.md` and `CLAUDE.md` files that apply to a workspace.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::Reader;

/// The first of these in each folder counts.
const NAMES: [&str; 7] =
    ["AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "agents.md", "CLAUDE.md", "CLAUDE.MD", "claude.md"];

pub(crate) struct InstructionFile {
    pub path: PathBuf,
    pub text: String,
}

/// The user's own file, those from the root down to the workspace, and then the supplied ones.
pub(super) fn find(reader: &Reader, agent_dir: &Path) -> Vec<InstructionFile> {
    let folders: Vec<_> = reader.policy.workspace().ancestors().chain([agent_dir]).collect();
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    for folder in folders.into_iter().rev().filter(|_| reader.options.instruction_files) {
        if let Some(path) = NAMES.iter().map(|name| folder.join(name)).find(|path| path.is_file())
            && seen.insert(path.canonicalize().ok())
            && let Some(text) = reader.or_warn(reader.text(&path))
            && !text.trim().is_empty()
        {
            found.push(InstructionFile { path, text: text.trim().into() });
        }
    }
    let supplied = reader.supplied(crate::ResourceKind::Instructions);
    found.extend(supplied.map(|file| InstructionFile { path: file.path.clone(), text: file.text.trim().into() }));
    found
}

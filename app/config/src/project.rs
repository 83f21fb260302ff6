//! Finds a project's own folder, and what in it needs trust.

use std::path::{Path, PathBuf};

use pinion_error::{Error, Result};

use crate::files::read_text;
use crate::mirror::Mirror;
use crate::names::{ENDPOINTS_FOLDER, MCP_FILE, SETTINGS_FILE};

/// The folder of skills that several agents read.
pub const SHARED_SKILLS: &str = ".agents/skills";
/// The names that a project's folder can have.
pub const PROJECT_FOLDERS: [&str; 2] = [".pinion", ".pi"];
/// The files and folders in a project's folder that count only once the project is trusted.
pub const NEEDS_TRUST: [&str; 10] = [
    "settings.json",
    "SYSTEM.md",
    "APPEND_SYSTEM.md",
    "skills",
    "prompts",
    "agents",
    "extensions",
    "themes",
    MCP_FILE,
    ENDPOINTS_FOLDER,
];

/// The project's folder, which need not exist. It is `None` in the home folder, whose `.pinion` is the agent directory.
pub fn project_folder(workspace: &Path, agent_dir: &Path) -> Option<PathBuf> {
    let mut folders = PROJECT_FOLDERS.iter().map(|name| workspace.join(name));
    let folder = folders
        .find(|folder| folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()))
        .unwrap_or_else(|| workspace.join(PROJECT_FOLDERS[0]));
    (agent_dir.canonicalize().as_deref().unwrap_or(agent_dir) != folder).then_some(folder)
}

/// The `.agents/skills` folders from the workspace up to the top of its repository, but not the user's own.
pub(crate) fn shared_skills(workspace: &Path, home: Option<&Path>, mirror: Option<&Mirror>) -> Vec<PathBuf> {
    let (home, mut found) = (home.and_then(|home| home.canonicalize().ok()), Vec::new());
    for ancestor in workspace.ancestors() {
        let skills = ancestor.join(SHARED_SKILLS);
        found.extend((Some(ancestor) != home.as_deref() && skills.is_dir()).then_some(skills));
        if ancestor.join(".git").exists() || mirror.is_some_and(|mirror| ancestor == mirror.root()) {
            break;
        }
    }
    found
}

/// A `.pi` folder with resources, which the `.pinion` beside it hides.
pub(crate) fn shadowed(folder: &Path) -> Option<PathBuf> {
    Some(folder.with_file_name(PROJECT_FOLDERS[1])).filter(|other| other != folder && resources(other).next().is_some())
}

/// The files and folders in a project's folder that need trust.
pub(crate) fn resources(folder: &Path) -> impl Iterator<Item = PathBuf> {
    NEEDS_TRUST.iter().map(|name| folder.join(name)).filter(|path| path.exists())
}

/// The workspace's real path.
pub fn real_workspace(workspace: &Path) -> Result<PathBuf> {
    workspace
        .canonicalize()
        .map_err(|cause| Error::Invalid(format!("Cannot use the workspace {}: {cause}.", workspace.display())))
}

pub(crate) fn settings_text(folder: &Path) -> Result<String> {
    Ok(read_text(&folder.join(SETTINGS_FILE))?.unwrap_or_default())
}

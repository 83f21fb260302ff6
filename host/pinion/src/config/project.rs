//! Finds a project's own folder, and what in it needs trust.

use std::path::{Path, PathBuf};

pub(super) const SHARED_SKILLS: &str = ".agents/skills";
const FOLDERS: [&str; 2] = [".pinion", ".pi"];
const NEEDS_TRUST: [&str; 8] =
    ["settings.json", "SYSTEM.md", "APPEND_SYSTEM.md", "skills", "prompts", "extensions", "themes", "mcp.json"];

pub(super) struct Project {
    /// It need not exist.
    pub folder: PathBuf,
    pub shared_skills: Vec<PathBuf>,
    /// In the home folder, `.pinion` is the agent directory.
    is_users_own: bool,
}

impl Project {
    pub fn find(workspace: &Path, agent_dir: &Path, home: Option<&Path>) -> Self {
        let mut folders = FOLDERS.iter().map(|name| workspace.join(name));
        let folder = folders.find(|folder| folder.is_dir()).unwrap_or_else(|| workspace.join(FOLDERS[0]));
        let is_users_own = agent_dir.canonicalize().is_ok_and(|real| real == folder);

        let (home, mut shared_skills) = (home.and_then(|home| home.canonicalize().ok()), Vec::new());
        for ancestor in workspace.ancestors() {
            let skills = ancestor.join(SHARED_SKILLS);
            shared_skills.extend((Some(ancestor) != home.as_deref() && skills.is_dir()).then_some(skills));
            if ancestor.join(".git").exists() {
                break;
            }
        }
        Self { folder, shared_skills, is_users_own }
    }

    pub fn resources(&self) -> Vec<PathBuf> {
        let own =
            NEEDS_TRUST.iter().map(|name| self.folder.join(name)).filter(|path| !self.is_users_own && path.exists());
        own.chain(self.shared_skills.iter().cloned()).collect()
    }
}

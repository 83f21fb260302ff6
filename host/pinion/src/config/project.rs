//! Finds a project's own folder, and what in it needs trust.

use std::path::{Path, PathBuf};

pub(super) const SHARED_SKILLS: &str = ".agents/skills";
const FOLDERS: [&str; 2] = [".pinion", ".pi"];
const NEEDS_TRUST: [&str; 10] = [
    "settings.json",
    "SYSTEM.md",
    "APPEND_SYSTEM.md",
    "skills",
    "prompts",
    "agents",
    "extensions",
    "themes",
    crate::endpoints::USUAL_FILE,
    crate::endpoints::LISTS_FOLDER,
];

pub(super) struct Project {
    /// It need not exist.
    pub folder: PathBuf,
    pub shared_skills: Vec<PathBuf>,
    pub is_users_own: bool,
}

/// It need not exist. `None` in the home folder, where `.pinion` is the agent directory.
pub(crate) fn project_folder(workspace: &Path, agent_dir: &Path) -> Option<PathBuf> {
    let mut folders = FOLDERS.iter().map(|name| workspace.join(name));
    let folder = folders
        .find(|folder| folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()))
        .unwrap_or_else(|| workspace.join(FOLDERS[0]));
    (agent_dir.canonicalize().as_deref().unwrap_or(agent_dir) != folder).then_some(folder)
}

impl Project {
    pub fn find(workspace: &Path, agent_dir: &Path, home: Option<&Path>) -> Self {
        let folder = project_folder(workspace, agent_dir);
        let (is_users_own, folder) = (folder.is_none(), folder.unwrap_or_else(|| agent_dir.into()));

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

    /// A `.pi` folder with resources, which a `.pinion` beside it hides.
    pub fn shadowed(&self) -> Option<PathBuf> {
        let other = self.folder.with_file_name(FOLDERS[1]);
        (other != self.folder && NEEDS_TRUST.iter().any(|name| other.join(name).exists())).then_some(other)
    }

    pub fn resources(&self) -> Vec<PathBuf> {
        let own =
            NEEDS_TRUST.iter().map(|name| self.folder.join(name)).filter(|path| !self.is_users_own && path.exists());
        own.chain(self.shared_skills.iter().cloned()).collect()
    }
}

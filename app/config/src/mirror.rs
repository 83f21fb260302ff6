//! The folder at home that stands for a workspace on another machine, and holds copies of its project files.
//!
//! Its path is `AGENT_DIR/remotes/NAME.HASH/root/PATH`. Sessions, trust and settings all go by the workspace's path, so
//! they tell remotes apart with no logic of their own.

use std::path::{Component, Path, PathBuf};

const FOLDER: &str = "remotes";
const ROOT: &str = "root";
const HASH_DIGITS: usize = 16;

/// The mirror of one remote workspace.
#[derive(Clone, Debug, PartialEq)]
pub struct Mirror {
    /// The real path of its folder in the agent directory.
    pub folder: PathBuf,
}

impl Mirror {
    /// The mirror with this name and hash. `agent_dir` is a real path.
    pub fn new(agent_dir: &Path, name: &str, hash: &str) -> Self {
        Self { folder: agent_dir.join(FOLDER).join(format!("{}.{}", name.replace('/', "_"), &hash[..HASH_DIGITS])) }
    }

    /// The mirror that a real path lies in. Only one in the agent directory counts, since it names a command to run.
    pub fn of(agent_dir: &Path, real: &Path) -> Option<Self> {
        let is_own = |mirror: &Self| agent_dir.canonicalize().ok().as_deref() == mirror.folder.ancestors().nth(2);
        Self::by_form(real).filter(is_own)
    }

    fn by_form(path: &Path) -> Option<Self> {
        let is_named = |folder: &&Path| {
            let hash = folder.extension().unwrap_or_default().as_encoded_bytes();
            hash.len() == HASH_DIGITS && folder.parent().is_some_and(|parent| parent.ends_with(FOLDER))
        };
        let folders = path.ancestors().filter(|root| root.ends_with(ROOT)).filter_map(Path::parent);
        folders.filter(is_named).last().map(|folder| Self { folder: folder.into() })
    }

    /// The name of the remote, and the path there, if `path` has the form of one in a mirror.
    pub fn split(path: &Path) -> Option<(String, PathBuf)> {
        Self::by_form(path).map(|mirror| (mirror.name(), mirror.remote_path(path)))
    }

    /// A path as the user knows it, which is `NAME:PATH` for one in a mirror.
    pub fn shown(path: impl AsRef<Path>) -> String {
        let path = path.as_ref();
        Self::split(path).map_or(path.display().to_string(), |(name, path)| format!("{name}:{}", path.display()))
    }

    /// The name of the remote.
    pub fn name(&self) -> String {
        self.folder.file_stem().unwrap_or_default().to_string_lossy().into()
    }

    /// The folder that stands for `/`.
    pub fn root(&self) -> PathBuf {
        self.folder.join(ROOT)
    }

    /// An empty folder, which programs on this machine have as their workspace. They would run what is in the mirror.
    pub fn local_workspace(&self) -> PathBuf {
        self.folder.join("local")
    }

    /// The path of the copy. No `..` leads out of the mirror.
    pub fn copy_of(&self, remote: &Path) -> PathBuf {
        let mut inside = PathBuf::new();
        for part in remote.components() {
            match part {
                Component::Normal(name) => inside.push(name),
                Component::ParentDir => _ = inside.pop(),
                _ => {}
            }
        }
        self.root().components().chain(inside.components()).collect()
    }

    /// The path on the other machine that a copy stands for.
    pub fn remote_path(&self, copy: &Path) -> PathBuf {
        Path::new("/").join(copy.strip_prefix(self.root()).unwrap_or(copy))
    }

    /// The copy of the file that `path` names in one of the mirror's folders.
    pub fn resolve(&self, folder: &Path, path: &Path) -> PathBuf {
        self.copy_of(&self.remote_path(folder).join(path))
    }

    /// Puts the other machine's paths in place of those of their copies.
    pub fn with_remote_paths(&self, text: &str) -> String {
        text.replace(&format!("{}/", self.root().display()), "/")
    }

    /// Puts `NAME:PATH` in place of each path in a mirror of this agent directory.
    pub(crate) fn with_names(agent_dir: &Path, mut text: String) -> String {
        let Some(agent_dir) = text.contains(FOLDER).then(|| agent_dir.canonicalize().ok()).flatten() else {
            return text;
        };
        for entry in agent_dir.join(FOLDER).read_dir().into_iter().flatten().flatten() {
            let mirror = Self { folder: entry.path() };
            text = text.replace(&*mirror.root().to_string_lossy(), &format!("{}:", mirror.name()));
        }
        text
    }
}

/// The folder that the user's relative paths start at. In a remote workspace that is the one that pinion was started in.
pub fn users_folder(workspace: &Path) -> &Path {
    if Mirror::by_form(workspace).is_some() { Path::new(".") } else { workspace }
}

/// The command that trusts a workspace, for a message.
pub fn trust_command(workspace: &Path) -> &'static str {
    if Mirror::by_form(workspace).is_some() { "`pinion trust` with the same remote" } else { "`pinion trust`" }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn no_path_leads_out_of_a_mirror(path in "(/|\\.\\.|\\.|~|a|root|remotes|b\\.0123456789abcdef){0,12}") {
            let mirror = Mirror::new(Path::new("/agent"), "me@box.example", "0123456789abcdef");
            let copy = mirror.resolve(&mirror.copy_of(Path::new("/work")), Path::new(&path));
            prop_assert!(copy.starts_with(mirror.root()) && copy.components().all(|it| it != Component::ParentDir));
            prop_assert_eq!(Mirror::by_form(&copy), Some(mirror.clone()));
            prop_assert_eq!(mirror.copy_of(&mirror.remote_path(&copy)), copy.clone());
            prop_assert!(Mirror::shown(&copy).starts_with("me@box.example:/"));
        }
    }
}

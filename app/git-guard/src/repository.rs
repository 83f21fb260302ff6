//! Finds the repository around a folder, and the files there that git runs or takes orders from.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use pinion_sandbox::extension::{RepositoryPaths, absolute, is_under, read_text};
use pinion_toolchains::git_config;

use crate::config::is_network_url;

/// What git runs or takes orders from in a git folder. `commondir` says where the others are.
pub(crate) const EXECUTED: [&str; 4] = ["config", "hooks", "config.worktree", "commondir"];
const MAX_MODULE_DEPTH: usize = 8;

/// The repository that a workspace lies in.
#[derive(Default)]
pub(crate) struct Repository {
    pub paths: RepositoryPaths,
    /// Its config and its submodules', each with what it held at the start.
    pub configs: Vec<(PathBuf, String)>,
}

/// Where a file such as `.git` or `commondir` points.
pub(crate) fn pointer(file: &Path, prefix: &str) -> Option<PathBuf> {
    file.parent()?.join(read_text(file)?.strip_prefix(prefix)?.trim()).canonicalize().ok()
}

impl Repository {
    pub fn around(workspace: &Path, home: Option<&Path>) -> Option<Self> {
        let (root, marker, found) = workspace
            .ancestors()
            .find_map(|root| Some((root, root.join(".git"), root.join(".git").symlink_metadata().ok()?)))?;
        let own = if marker.is_dir() { marker.canonicalize().ok() } else { pointer(&marker, "gitdir:") };
        let mut repository = Self::default();
        repository.paths.executed.extend(found.is_file().then(|| marker.clone()));
        let Some(own) = own else { return Some(repository) };
        let common = pointer(&own.join("commondir"), "").unwrap_or_else(|| own.clone());

        // Whoever wrote the workspace wrote these pointers, so the other end has to agree before it becomes writable.
        let is_worktree = own.parent() == Some(&common.join("worktrees"))
            && pointer(&own.join("gitdir"), "").as_ref() == Some(&marker);
        let is_submodule =
            common == own && root.ancestors().skip(1).any(|outer| is_under(&own, &outer.join(".git/modules")));
        let is_plain = found.is_dir() && common == own && own.join("HEAD").exists();
        // A repository of the home folder checks out the user's start-up files.
        let holds_home = root.parent().is_none() || home.is_some_and(|home| is_under(home, root));
        if (is_worktree || is_submodule || is_plain) && !holds_home {
            repository.paths.writable.push(common.clone());
            // Anyone can put a `.git` into a shared folder.
            repository.paths.top =
                (root == workspace || found.uid() == rustix::process::geteuid().as_raw()).then(|| root.into());
        }

        // The config is listed by the name that git uses, so that a link on the way is pinned too.
        repository.paths.executed.extend(found.is_symlink().then(|| marker.join("config")));
        repository.paths.executed.extend(["commondir", "config.worktree"].map(|name| own.join(name)));
        repository.add_folder(&common, root, home, 0);
        Some(repository)
    }

    /// The git folders of the remotes that are on this machine.
    pub fn local_remotes(&self) -> Vec<PathBuf> {
        let settings = self.configs.iter().take(1).flat_map(|(_, text)| git_config::settings(text));
        let urls =
            settings.filter(|(key, url)| key.starts_with("remote.") && key.ends_with(".url") && !is_network_url(url));
        let paths = urls.filter_map(|(_, url)| Some(self.paths.top.as_ref()?.join(url.trim_start_matches("file://"))));
        let is_git_folder = |folder: &PathBuf| folder.join("HEAD").is_file() && folder.join("objects").is_dir();
        paths.flat_map(|path| [path.join(".git"), path]).filter(is_git_folder).collect()
    }

    fn add_folder(&mut self, folder: &Path, root: &Path, home: Option<&Path>, depth: usize) {
        let inner = match read_text(&folder.join("config")) {
            Some(text) => {
                self.paths.executed.extend(EXECUTED.map(|name| folder.join(name)));
                for (key, value) in git_config::settings(&text) {
                    let base =
                        (key == "core.hookspath").then_some(root).or(git_config::is_include(&key).then_some(folder));
                    self.paths.executed.extend(base.and_then(|base| absolute(&value, base, home).ok()));
                }
                self.configs.push((folder.join("config"), text));
                folder.join("modules")
            }
            // A submodule's name can have slashes.
            None => folder.to_owned(),
        };
        let entries = fs::read_dir(inner).into_iter().flatten().flatten().filter(|_| depth < MAX_MODULE_DEPTH);
        for entry in entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())) {
            self.add_folder(&entry.path(), root, home, depth + 1);
        }
    }
}

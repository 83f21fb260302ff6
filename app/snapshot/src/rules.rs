//! Decides what is ignored, as git would.
//!
//! The `ignore` crate does the matching but not the walk: its walker opens by path, so it would follow a link that is
//! swapped in, and block on a `.gitignore` that is a FIFO.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use pinion_files::nofollow::{self, Dir};

use crate::Config;
use crate::git::{self, MAX_TEXT_BYTES, Repository};

/// The ignore rules that hold in one folder.
#[derive(Clone)]
pub struct Rules {
    global: Option<Arc<Gitignore>>,
    /// A later layer overrides an earlier one.
    layers: Vec<Arc<Gitignore>>,
    repository: Option<Arc<Repository>>,
}

impl Rules {
    /// The user's global rules alone, for the tree at `root`.
    pub fn of_user(home: Option<&Path>, root: &Path) -> Rules {
        let global = home.and_then(git::global_ignore).map(|text| compile(root, &text));
        Rules { global, layers: Vec::new(), repository: None }
    }

    /// The config file of the repository whose `.git` is in the folder `root`.
    pub fn git_config(root: &Path) -> PathBuf {
        Repository::at(root).shared("config")
    }

    /// What the workspace inherits from the user, and from a repository around it.
    pub(crate) fn around(config: &Config) -> Rules {
        let workspace = &config.workspace;
        let alone = Rules::of_user(config.home.as_deref(), workspace);
        let ancestors: Vec<&Path> = workspace.ancestors().collect();
        let Some(root) = ancestors.iter().position(|folder| folder.join(".git").exists()) else { return alone };
        let mut rules = alone.clone();
        for level in (1..=root).rev() {
            let Ok(folder) = nofollow::folder(ancestors[level]) else { return alone };
            rules = rules.inside(&folder, ancestors[level], |name| name != ".git" || level == root);
            // Otherwise a project below a home folder that is a repository and ignores `*` would be saved as empty.
            if rules.matches(ancestors[level - 1], true) {
                return alone;
            }
        }
        rules
    }

    pub(crate) fn is_in_repository(&self) -> bool {
        self.repository.is_some()
    }

    /// The rules for a folder's entries. `has` says whether a name is among them.
    pub fn inside(&self, folder: &Dir, path: &Path, has: impl Fn(&str) -> bool) -> Rules {
        let mut rules = self.clone();
        if has(".git") {
            let repository = Repository::at(path);
            let exclude = nofollow::read(&repository.shared("info/exclude"), MAX_TEXT_BYTES);
            rules.layers = exclude.iter().map(|text| compile(path, text)).collect();
            rules.repository = Some(Arc::new(repository));
        }
        if has(".gitignore")
            && let Ok(text) = nofollow::read_in(folder, ".gitignore".as_ref(), MAX_TEXT_BYTES)
        {
            rules.layers.push(compile(path, &text));
        }
        rules
    }

    /// Whether a rule ignores the path itself, whatever holds for the folders above it.
    pub fn matches(&self, path: &Path, is_folder: bool) -> bool {
        let mut verdicts = self.layers.iter().rev().chain(&self.global).map(|layer| layer.matched(path, is_folder));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }

    /// Whether git tracks the path or something below it, which outweighs any rule.
    pub fn tracks(&self, path: &Path) -> bool {
        self.repository.as_ref().is_some_and(|repository| repository.tracks(path))
    }
}

fn compile(folder: &Path, text: &[u8]) -> Arc<Gitignore> {
    let mut builder = GitignoreBuilder::new(folder);
    for line in String::from_utf8_lossy(text).trim_start_matches('\u{feff}').lines() {
        // As in git, a bad pattern matches nothing.
        let _ = builder.add_line(None, line);
    }
    Arc::new(builder.build().unwrap_or_else(|_| Gitignore::empty()))
}

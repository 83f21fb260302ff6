//! Looks afterwards for what no rule could guard: paths that did not exist, and nested repositories.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::{config, pointer, read};
use crate::rules::{Access, is_under};
use crate::{Mode, Policy};

/// File times come from a coarser clock than the caller's.
const CLOCK_SLACK: Duration = Duration::from_millis(20);

impl Policy {
    /// The git hooks, git configs and start-up files that have appeared or changed since `time`.
    /// It lists every folder of the workspace, and blocks meanwhile.
    pub fn planted_since(&self, time: SystemTime) -> Vec<PathBuf> {
        if self.mode() == Mode::Off {
            return Vec::new();
        }
        // No program can set this time back.
        let is_recent = |found: Metadata| {
            UNIX_EPOCH + Duration::new(found.ctime().unsigned_abs(), found.ctime_nsec() as u32) + CLOCK_SLACK >= time
        };
        let is_new = |path: &Path| path.symlink_metadata().is_ok_and(is_recent);
        let mut roots = vec![self.workspace().to_owned()];
        roots.extend(
            self.repository
                .iter()
                .flat_map(|repository| &repository.writable)
                .filter(|folder| !is_under(folder, self.workspace()))
                .cloned(),
        );

        let rules = self.rules().clone();
        let guarded =
            rules.boundaries().into_iter().filter(|(_, access)| *access == Access::Guarded).map(|(path, _)| path);
        let mut found: Vec<_> = guarded
            .filter(|path| !path.is_dir() && !path.ends_with("config") && is_new(path))
            .map(Path::to_owned)
            .collect();
        let mut folders = roots.clone();
        while let Some(folder) = folders.pop() {
            let entries: Vec<_> = fs::read_dir(&folder)
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| (entry.file_name(), entry.file_type()))
                .collect();
            let has = |name: &str| entries.iter().any(|(entry, _)| entry == name);
            let is_git_folder = has("HEAD") && (has("objects") || has("commondir"));
            if is_git_folder {
                found.extend(self.suspects_in(&folder).into_iter().filter(|path| is_new(path)));
            }
            for (name, kind) in &entries {
                if kind.as_ref().is_ok_and(|kind| kind.is_dir()) {
                    folders.extend((!is_git_folder || name != "objects").then(|| folder.join(name)));
                } else if name == ".git" {
                    let marker = folder.join(name);
                    let target = pointer(&marker, "gitdir:").or_else(|| marker.canonicalize().ok());
                    let is_looked_at = target.is_some_and(|target| roots.iter().any(|root| is_under(&target, root)));
                    found.extend((!is_looked_at && is_new(&marker)).then_some(marker));
                }
            }
        }
        found.sort();
        found.dedup();
        found
    }

    fn suspects_in(&self, folder: &Path) -> Vec<PathBuf> {
        let hooks = fs::read_dir(folder.join("hooks")).into_iter().flatten().flatten().map(|hook| hook.path());
        let mut suspects: Vec<_> =
            hooks.filter(|hook| hook.extension().is_none_or(|ending| ending != "sample")).collect();
        suspects.extend(Some(folder.join("hooks")).filter(|hooks| hooks.is_symlink()));
        let is_linked_worktree = folder.parent().is_some_and(|parent| parent.ends_with("worktrees"));
        suspects.extend(
            Some(folder.join("commondir"))
                .filter(|file| !is_linked_worktree || read(file).is_some_and(|text| text.trim() != "../..")),
        );
        for file in ["config", "config.worktree"].map(|name| folder.join(name)) {
            let at_start =
                self.repository.iter().flat_map(|repository| &repository.configs).find(|(path, _)| *path == file);
            let is_suspect =
                read(&file).is_some_and(|text| config::is_worth_a_warning(at_start.map_or("", |(_, old)| old), &text));
            suspects.extend(is_suspect.then_some(file));
        }
        suspects
    }
}

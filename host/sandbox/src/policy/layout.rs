//! Which paths can be read and written under the mode and the permissions of the moment.

use std::path::{Path, PathBuf};

use pinion_files::nofollow;

use super::{Policy, State};
use crate::rules::{Access, Rules, is_under};
use crate::{Mode, Permission};

/// The rules that follow from a policy at one moment.
pub struct Layout {
    pub(crate) mode: Mode,
    /// Where writing is allowed.
    pub rules: Rules,
    /// Each private folder with `false`, and each path that can be read with `true`. The last match wins.
    pub(crate) visibility: Vec<(PathBuf, bool)>,
    /// The hidden paths that no private folder covers anyway.
    pub masked: Vec<PathBuf>,
    /// Every folder and link on the way to a guarded, protected or hidden path.
    pub(crate) pinned: Vec<PathBuf>,
    pub(crate) links: Vec<PathBuf>,
    pub(crate) granted_reads: Vec<PathBuf>,
}

impl Layout {
    pub(super) fn new(policy: &Policy, state: &State) -> Self {
        let (paths, mode) = (policy.paths(), state.mode);
        let (mut granted_reads, mut granted_writes) = (Vec::new(), Vec::new());
        for (_, grant) in &state.grants {
            match &grant.permission {
                Permission::Read { path } => granted_reads.push(PathBuf::from(path)),
                Permission::Write { path } => granted_writes.push(PathBuf::from(path)),
                _ => {}
            }
        }
        let git_folders = &policy.extensions.repository_paths.writable;
        let project: Vec<_> =
            [&policy.project, &policy.workspace].into_iter().chain(git_folders).chain(&paths.more_folders).collect();

        let mut rules = Rules::default();
        paths.protected.iter().for_each(|folder| rules.add(folder.clone(), Access::Protected));
        rules.allow(policy.storage.temp().into());
        if mode.is_read_only() {
            project.iter().for_each(|folder| rules.guard(folder.to_path_buf()));
        } else {
            project.iter().for_each(|folder| rules.offer(folder.to_path_buf()));
            rules.add(policy.workspace.clone(), Access::Writable);
            paths.programs.caches.iter().for_each(|cache| rules.add(cache.path.clone(), Access::Cache));
        }
        policy.config.own_home.iter().for_each(|home| rules.add(home.clone(), Access::Writable));
        paths.programs.guarded.iter().chain(&state.guarded).for_each(|path| rules.guard(path.clone()));
        let allowed = paths.allow_write.iter().filter(|_| !mode.is_read_only());
        allowed.chain(&granted_writes).for_each(|path| rules.allow(path.clone()));

        let chosen = [&paths.allow_write, &paths.readable, &granted_reads, &granted_writes, &state.shown];
        let chosen: Vec<_> = chosen.into_iter().flatten().chain(project).chain(&policy.config.own_home).collect();
        let private = paths.private.iter().filter(|folder| !chosen.iter().any(|open| is_under(folder, open)));
        let caches = paths.programs.caches.iter().filter(|cache| cache.is_shared).map(|cache| &cache.path);
        let system = paths.programs.system.iter().filter(|_| mode.is_strict());
        let open = chosen.iter().copied().chain(&paths.programs.readable).chain(caches).chain(system);
        let mut visibility: Vec<_> =
            private.map(|folder| (folder.clone(), false)).chain(open.map(|path| (path.clone(), true))).collect();
        visibility.push((policy.storage.temp().into(), true));
        visibility.sort_by_key(|(path, is_visible)| (path.as_os_str().len(), *is_visible));

        let pinned = [&paths.pinned[..], &state.pinned].concat();
        let links = [&paths.links[..], &state.links].concat();
        let mut layout = Self { mode, rules, visibility, masked: Vec::new(), pinned, links, granted_reads };
        let is_exposed = |secret: &&PathBuf| {
            layout.private_root(secret).is_none()
                || layout.visibility.iter().any(|(path, is_visible)| *is_visible && is_under(path, secret))
        };
        layout.masked = paths.hidden.iter().filter(is_exposed).cloned().collect();
        layout
    }

    /// Makes the missing folders that must not become writable, because the kernel attaches rules only to what exists.
    /// Any other missing path would be a stray file, so it is checked afterwards.
    pub fn make_guarded_folders(&self) {
        for (path, access) in self.rules.boundaries() {
            let is_hooks = access == Access::Guarded && path.ends_with("hooks") && path.with_file_name("HEAD").exists();
            if (is_hooks || access == Access::Protected) && path.symlink_metadata().is_err() {
                let _ = nofollow::make_folder(path, 0o700);
            }
        }
    }

    /// The outermost real paths that can be written.
    pub fn writable(&self) -> impl Iterator<Item = &Path> {
        self.rules.boundaries_of(Access::Writable)
    }

    fn visibility_of(&self, real: &Path) -> Option<&(PathBuf, bool)> {
        self.visibility.iter().rev().find(|(root, _)| is_under(real, root))
    }

    /// The private folder that keeps a path from being read.
    pub(crate) fn private_root(&self, real: &Path) -> Option<&Path> {
        self.visibility_of(real).filter(|(_, is_visible)| !is_visible).map(|(root, _)| root.as_path())
    }

    /// Whether a path can be read, if it is no secret.
    pub(crate) fn is_visible(&self, real: &Path) -> bool {
        self.visibility_of(real).map_or(!self.mode.is_strict(), |(_, is_visible)| *is_visible)
    }
}

//! Walks trees: this machine's as git sees them, and any other backend's one folder at a time.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::WalkBuilder;
use pinion_sandbox::Policy;

use super::{Access, Backend, FileKind, Selection};

pub(super) fn local(policy: &Arc<Policy>, selection: &Selection) -> WalkBuilder {
    // Inside a repository, ignore files above its top do not count. Outside one, any does.
    let in_repository = selection.root.ancestors().any(|dir| dir.join(".git").exists());
    let (mut walker, policy, selection) = (WalkBuilder::new(&selection.root), policy.clone(), selection.clone());
    walker.hidden(false).require_git(in_repository);
    // A plugin that was granted a folder by name can read it although commands cannot.
    let is_hidden = if policy.hides(&selection.root) { Policy::is_secret } else { Policy::hides };
    walker.filter_entry(move |entry| !selection.skips(entry.path()) && !is_hidden(&policy, entry.path()));
    walker
}

/// A link could lead out of what the plugin was granted.
pub(super) fn is_readable_in_place(backend: &(impl Backend + ?Sized), path: &Path) -> bool {
    backend.admit(&path.to_string_lossy(), Access::Read).is_ok_and(|real| real == path)
}

pub(super) fn entries(
    backend: &(impl Backend + ?Sized),
    selection: &Selection,
) -> impl Iterator<Item = (PathBuf, FileKind)> {
    let mut pending =
        Vec::from_iter(backend.stat(&selection.root).ok().map(|root| (selection.root.clone(), root.kind)));
    std::iter::from_fn(move || {
        let (path, kind) = pending.pop()?;
        if kind == FileKind::Directory && is_readable_in_place(backend, &path) {
            let mut inside = backend.read_dir(&path).unwrap_or_default();
            inside.sort_unstable_by(|a, b| b.path.cmp(&a.path));
            let inside = inside.into_iter().map(|entry| (path.join(entry.path), entry.kind));
            pending.extend(inside.filter(|(path, _)| !selection.skips(path)));
        }
        Some((path, kind))
    })
}

//! Removes old snapshots, the objects that only they used, and the folders of workspaces long unused.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::error::Context;
use crate::id::{BlobId, Digest};
use crate::objects::Objects;
use crate::store::{Store, touch};
use crate::tree::Node;
use crate::{Error, Limits};

const INTERVAL: Duration = Duration::from_hours(24);

/// Pruning is due once a day, or when the count is a quarter over its limit.
pub(crate) fn is_due(store: &Store, limits: &Limits) -> bool {
    let count = || fs::read_dir(&store.snapshots).map_or(0, Iterator::count) as u64;
    age(&store.folder.join("pruned")).is_none_or(|age| age > INTERVAL)
        || count() > limits.keep_snapshots.saturating_add(limits.keep_snapshots / 4)
}

/// Prunes the store. It does nothing while another process uses the store: that one may be about to refer to any object.
pub(crate) fn prune(store: Store, limits: &Limits, has_failed: bool) -> Result<(), Error> {
    let Some(store) = store.into_exclusive() else { return Ok(()) };
    let _ = fs::remove_file(store.folder.join("pruned"));
    // Snapshots go before their objects, so a kill in between leaves none that is incomplete.
    let mut kept = remove_old(&store.snapshots, limits).in_store(&store.folder)?;
    if store.partial.exists() {
        // There is one of these for each file that a prompt changes.
        let limits = Limits { keep_snapshots: u64::MAX, ..*limits };
        kept.extend(remove_old(&store.partial, &limits).in_store(&store.folder)?);
    }
    // The snapshot that began a store has left nothing to remove, and its caller is waiting.
    if has_failed || !store.objects.is_new {
        let (objects, blobs) = reachable(&store.objects, kept)?;
        store.objects.retain(&objects, &blobs).in_store(&store.folder)?;
    }
    for entry in fs::read_dir(&store.root).in_store(&store.root)?.flatten() {
        let _ = remove_if_expired(&entry.path());
    }
    // This comes last, so that the next snapshot finishes what a kill has cut short.
    touch(&store.folder.join("pruned")).in_store(&store.folder)
}

/// Removes the snapshots that are past the limits, and returns the roots of the rest. The newest always stays.
fn remove_old(markers: &Path, limits: &Limits) -> io::Result<Vec<Digest>> {
    let mut snapshots = Vec::new();
    for entry in fs::read_dir(markers)? {
        let entry = entry?;
        if let Some(root) = Digest::parse(entry.file_name().as_bytes()) {
            snapshots.push((entry.metadata()?.modified()?, root, entry.path()));
        }
    }
    snapshots.sort_by_key(|(taken, ..)| Reverse(*taken));
    let mut kept = Vec::new();
    for (taken, root, path) in snapshots {
        let is_young = taken.elapsed().unwrap_or_default() <= limits.keep_for();
        if kept.is_empty() || (is_young && (kept.len() as u64) < limits.keep_snapshots) {
            kept.push(root);
        } else {
            fs::remove_file(path)?;
        }
    }
    Ok(kept)
}

fn reachable(objects: &Objects, mut unread: Vec<Digest>) -> Result<(HashSet<Digest>, HashSet<BlobId>), Error> {
    // The sets are kept apart, because a file can have the same bytes as a listing.
    let (mut trees, mut contents, mut blobs) = (HashSet::new(), HashSet::new(), HashSet::new());
    while let Some(digest) = unread.pop() {
        if !trees.insert(digest) {
            continue;
        }
        for node in objects.tree(digest)?.unwrap_or_default().into_values() {
            match node {
                Node::File { content, .. } => _ = contents.insert(content),
                Node::Blob { id, .. } => _ = blobs.insert(id),
                Node::Folder { tree, .. } => unread.push(tree),
                Node::Link { .. } | Node::Unsaved(_) | Node::Selection(_) => {}
            }
        }
    }
    contents.extend(trees);
    Ok((contents, blobs))
}

fn remove_if_expired(folder: &Path) -> io::Result<()> {
    if folder.file_stem().and_then(|name| Digest::parse(name.as_bytes())).is_none() {
        return Ok(());
    }
    let expired_name = folder.with_extension("expired");
    if folder != expired_name {
        let lock_path = folder.join("lock");
        let has_expired = || age(&lock_path).is_some_and(|overdue| overdue > INTERVAL);
        let lock = File::options().write(true).open(&lock_path)?;
        if !(has_expired() && lock.try_lock().is_ok() && has_expired()) {
            return Ok(());
        }
        // The folder goes in one step, so that nobody finds it half removed.
        fs::rename(folder, &expired_name)?;
    }
    fs::remove_dir_all(expired_name)
}

/// The time since a file changed, or `None` if it is missing or its time is still to come.
fn age(path: &Path) -> Option<Duration> {
    SystemTime::now().duration_since(fs::metadata(path).ok()?.modified().ok()?).ok()
}

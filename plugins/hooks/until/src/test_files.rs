//! Finds the test files that a run has changed or deleted, since that is the easy way to make a check pass.

use std::hash::{DefaultHasher, Hash, Hasher};

use pinion_sdk::fs::{self, FileKind, Scope};
use pinion_sdk::{scratch, ui};

const KEY: &str = "test files";
const GLOB: &str = "{**/test/**,**/tests/**,**/__tests__/**,**/spec/**,**/testdata/**,**/__snapshots__/**,**/test_*,\
    **/conftest.py,**/tests.*,**/*_test.*,**/*_tests.*,**/*_spec.*,**/*.test.*,**/*.spec.*,**/*Test.*,**/*Tests.*}";
const MAX_FILES: u32 = 20_000;
/// Past this many files or bytes, a file's size and time stand in for its content.
const MAX_READ_FILES: usize = 2000;
const MAX_READ_BYTES: u64 = 1 << 20;

fn fingerprint(index: usize, path: &str) -> Option<u64> {
    let (found, mut hasher) = (fs::stat(path).ok()?, DefaultHasher::new());
    match index < MAX_READ_FILES && found.size <= MAX_READ_BYTES {
        true => fs::read(path).ok()?.hash(&mut hasher),
        false => (found.size, found.modified_ms).hash(&mut hasher),
    }
    Some(hasher.finish())
}

/// Notes the test files as they are, unless an earlier note has not been reported on yet.
pub fn remember() {
    if scratch::get::<Vec<(String, u64)>>(KEY).is_some() {
        return;
    }
    let listing = fs::walk(&Scope { root: ".".into(), glob: Some(GLOB.into()), limit: MAX_FILES });
    let is_whole = listing.as_ref().is_ok_and(|listing| !listing.truncated);
    let paths = listing.into_iter().flat_map(|it| it.entries).filter(|entry| entry.kind == FileKind::File);
    let files: Vec<_> =
        paths.enumerate().map(|(index, it)| (it.path.clone(), fingerprint(index, &it.path).unwrap_or(0))).collect();
    if scratch::set(KEY, &files).is_err() || !is_whole {
        ui::warn("Not all test files could be listed, so the report may miss changes to them.");
    }
}

/// Returns the paths that have changed since they were noted, and those that are gone.
pub fn take_changes() -> (Vec<String>, Vec<String>) {
    let (mut changed, mut deleted) = (Vec::new(), Vec::new());
    for (index, (path, before)) in scratch::get::<Vec<(String, u64)>>(KEY).unwrap_or_default().into_iter().enumerate() {
        match fingerprint(index, &path) {
            None if before != 0 => deleted.push(path),
            Some(now) if now != before => changed.push(path),
            _ => {}
        }
    }
    scratch::remove(KEY);
    (changed, deleted)
}

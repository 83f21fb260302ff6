//! The files in the temp folder that hold output too long for a result.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

const PREFIX: &str = "pinion-output-";
const MAX_AGE: Duration = Duration::from_secs(7 * 24 * 3600);
/// Past this, the oldest go whatever their age.
const MAX_TOTAL_BYTES: u64 = 1 << 30;

pub(crate) fn create(temp_dir: &Path, suffix: &str) -> io::Result<(File, PathBuf)> {
    remove_old(temp_dir);
    Ok(tempfile::Builder::new().prefix(PREFIX).suffix(suffix).tempfile_in(temp_dir)?.keep()?)
}

pub(crate) fn remove_old(temp_dir: &Path) {
    let entries = fs::read_dir(temp_dir).into_iter().flatten().flatten();
    let own = entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes()));
    let mut files: Vec<_> = own.filter_map(|entry| Some((entry.metadata().ok()?, entry.path()))).collect();
    files.sort_by_key(|(found, _)| Reverse(found.modified().ok()));
    let mut total = 0;
    for (found, path) in files {
        total += found.len();
        let age = found.modified().ok().and_then(|time| time.elapsed().ok());
        if total > MAX_TOTAL_BYTES || age.is_some_and(|age| age > MAX_AGE) {
            _ = fs::remove_file(path);
        }
    }
}

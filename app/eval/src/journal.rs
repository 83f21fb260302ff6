//! `results.jsonl`, which gets a line for each job as that ends, and has one writer.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub const FILE: &str = "results.jsonl";

pub struct Journal {
    path: PathBuf,
    file: File,
    /// The lock is on another file, since this one can be replaced.
    _lock: File,
}

/// Reads the lines in the order written. One that a crash has cut off is left out, and so its job runs again.
pub fn read<T: DeserializeOwned>(folder: &Path) -> Result<Vec<T>> {
    let text = String::from_utf8_lossy(&bytes_of(folder)?).into_owned();
    Ok(text.trim_start_matches('\u{feff}').lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
}

fn bytes_of(folder: &Path) -> Result<Vec<u8>> {
    match fs::read(folder.join(FILE)) {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(Vec::new()),
        read => read.with_context(|| format!("Cannot read {}", folder.join(FILE).display())),
    }
}

impl Journal {
    pub fn open(folder: &Path) -> Result<Self> {
        let (path, cannot_save) = (folder.join(FILE), || format!("Cannot save results in {}", folder.display()));
        let open = |name| File::options().create(true).append(true).open(folder.join(name));
        let lock = fs::create_dir_all(folder).and_then(|()| open(".lock")).with_context(cannot_save)?;
        if let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
            bail!("Another pinion process is writing to {}. Use a separate --out for each.", folder.display());
        }
        let mut file = open(FILE).with_context(cannot_save)?;
        // A crash can leave half of a line.
        if bytes_of(folder)?.last().is_some_and(|last| *last != b'\n') {
            file.write_all(b"\n")?;
        }
        Ok(Self { path, file, _lock: lock })
    }

    pub fn add(&mut self, row: &impl Serialize) -> Result<()> {
        let written = self.file.write_all(format!("{}\n", serde_json::to_string(row)?).as_bytes());
        written.and_then(|()| self.file.sync_data()).context("Cannot save a result")
    }

    /// Leaves only these rows in the file.
    pub fn replace(self, rows: impl Iterator<Item = impl Serialize>) -> Result<()> {
        let lines = rows.map(|row| Ok(serde_json::to_string(&row)? + "\n")).collect::<Result<String>>()?;
        pinion_files::replace(&self.path, lines.as_bytes()).context("Cannot save the results")
    }
}

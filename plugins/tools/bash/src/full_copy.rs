//! The temp file that holds output too long for a result.

use pinion_sdk::fs::{self, TempFile};
use pinion_sdk::tool::limits::size;
use serde_json::Value;

/// Keeps a command that prints without end from filling the disk.
const MAX_FILE_BYTES: usize = 100 << 20;
/// Output often comes a line at a time, and each write is a call to the host.
const BATCH_BYTES: usize = 64 << 10;

/// A failure, such as a full disk, ends the copy and not the command.
pub struct FullCopy {
    file: Result<TempFile, String>,
    taken: usize,
    unwritten: Vec<u8>,
    overflowed: bool,
}

impl FullCopy {
    pub fn start(so_far: &[u8]) -> Self {
        let file = fs::create_temp(".log").map_err(|error| error.message);
        let mut copy = Self { file, taken: 0, unwritten: Vec::new(), overflowed: false };
        copy.append(so_far);
        copy
    }

    pub fn append(&mut self, chunk: &[u8]) {
        let fits = &chunk[..chunk.len().min(MAX_FILE_BYTES - self.taken)];
        self.overflowed |= fits.len() < chunk.len();
        self.taken += fits.len();
        self.unwritten.extend_from_slice(fits);
        if self.unwritten.len() >= BATCH_BYTES {
            self.flush();
        }
    }

    pub fn flush(&mut self) {
        if let Ok(file) = &self.file
            && !self.unwritten.is_empty()
            && let Err(error) = file.append(&self.unwritten)
        {
            self.file = Err(error.message);
        }
        self.unwritten.clear();
    }

    /// No full stop follows the path, where it could be taken for part of it.
    pub fn describe(&self) -> String {
        match &self.file {
            Ok(file) if self.overflowed => format!("The first {} are in {}", size(MAX_FILE_BYTES as u64), file.path()),
            Ok(file) => format!("The full output is in {}", file.path()),
            Err(reason) => format!("The rest could not be saved. {reason}"),
        }
    }

    pub fn path(&self) -> Option<String> {
        self.file.as_ref().ok().map(TempFile::path)
    }

    pub fn detail(&self) -> (String, Value) {
        match &self.file {
            Ok(file) => ("fullOutputPath".into(), file.path().into()),
            Err(reason) => ("fullOutputError".into(), reason.as_str().into()),
        }
    }
}

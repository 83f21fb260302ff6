//! The temp file that holds output too long for a result.

use pinion_sdk::fs::{self, TempFile};
use pinion_sdk::tool::limits::size;
use serde_json::Value;

/// Keeps a command that prints without end from filling the disk.
const MAX_FILE_BYTES: usize = 100 << 20;

/// A failure, such as a full disk, ends the copy and not the command.
pub struct FullCopy {
    file: Result<TempFile, String>,
    written: usize,
    overflowed: bool,
}

impl FullCopy {
    pub fn start(so_far: &[u8]) -> Self {
        let file = fs::create_temp(".log").map_err(|error| error.message);
        let mut copy = Self { file, written: 0, overflowed: false };
        copy.append(so_far);
        copy
    }

    pub fn append(&mut self, chunk: &[u8]) {
        let Ok(file) = &self.file else { return };
        let fits = &chunk[..chunk.len().min(MAX_FILE_BYTES - self.written)];
        self.overflowed |= fits.len() < chunk.len();
        self.written += fits.len();
        if !fits.is_empty()
            && let Err(error) = file.append(fits)
        {
            self.file = Err(error.message);
        }
    }

    /// No full stop follows the path, where it could be taken for part of it.
    pub fn describe(&self) -> String {
        match &self.file {
            Ok(file) if self.overflowed => format!("The first {} are in {}", size(MAX_FILE_BYTES as u64), file.path()),
            Ok(file) => format!("The whole output is in {}", file.path()),
            Err(reason) => format!("The rest could not be saved. {reason}"),
        }
    }

    pub fn detail(&self) -> (String, Value) {
        match &self.file {
            Ok(file) => ("fullOutputPath".into(), file.path().into()),
            Err(reason) => ("fullOutputError".into(), reason.as_str().into()),
        }
    }
}

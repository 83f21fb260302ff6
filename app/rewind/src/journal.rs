//! The note of a rewind that has begun to change files. It is written before the first and removed last of all.
//!
//! It belongs to the project and not to a session, since whoever works there next finds the files half restored.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use pinion_config::read_bytes;
use pinion_error::{Error, Result};
use pinion_inspection::content_hash;
use pinion_session::MAIN_LANE;
use pinion_snapshot::Restore;
use serde::{Deserialize, Serialize};

/// A rewind or an undo that is not finished.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Unfinished {
    pub files: Restore,
    pub session_id: String,
    pub location: String,
    pub lane: String,
    /// The number of the prompt that it goes back to. An undo has none.
    #[serde(deserialize_with = "Option::deserialize")]
    pub prompt: Option<usize>,
    /// The entry that the conversation was at.
    pub leaf: Option<String>,
    pub moves_conversation: bool,
    /// The entry that it moves to.
    #[serde(deserialize_with = "Option::deserialize")]
    pub destination: Option<String>,
}

pub(crate) struct Journal {
    pub path: PathBuf,
}

/// Keeps other rewinds of the project out until it is dropped.
pub(crate) struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a child that is just being started holds a copy of the descriptor.
        _ = self.0.unlock();
    }
}

impl Journal {
    pub fn new(store: &Path, project: &Path) -> Self {
        let name = content_hash(project.as_os_str().as_bytes()).replace(':', "-");
        Self { path: store.join("unfinished").join(name + ".json") }
    }

    pub fn read(&self) -> Result<Option<Unfinished>> {
        read_bytes(&self.path)?.map(|bytes| serde_json::from_slice(&bytes).map_err(|_| self.damaged())).transpose()
    }

    pub fn damaged(&self) -> Error {
        let text = "this journal of an unfinished rewind is damaged, or its snapshots are damaged or missing. Some \
                    files may not be restored. Delete the journal and rewind again.";
        Error::file(&self.path, text)
    }

    /// Writes the note, or removes it for `None`.
    pub fn write(&self, unfinished: Option<&Unfinished>) -> Result<()> {
        let write = |note| {
            pinion_files::replace_private(&self.path, &serde_json::to_vec(note)?)?;
            // The note has to be on the disk before any file changes.
            File::open(&self.path)?.sync_all()
        };
        unfinished.map_or_else(|| fs::remove_file(&self.path), write).map_err(|cause| self.unwritable(&cause))
    }

    /// Locks the project. Returns `None` while another rewind is running.
    pub fn lock(&self) -> Result<Option<Lock>> {
        let made = fs::DirBuilder::new().recursive(true).mode(0o700).create(self.path.with_file_name(""));
        let file = made.and_then(|()| File::options().append(true).create(true).open(self.path.with_extension("lock")));
        let file = file.map_err(|cause| self.unwritable(&cause))?;
        // A file system without locks still has to allow rewinds.
        Ok((!matches!(file.try_lock(), Err(TryLockError::WouldBlock))).then_some(Lock(file)))
    }

    fn unwritable(&self, cause: &io::Error) -> Error {
        Error::file(&self.path, format!("it cannot be written: {cause}. Fix that and run the same command again."))
    }

    /// Tells the user what to do. `is_own` says that the rewind is of the lane that is open.
    pub fn explain(&self, unfinished: &Unfinished, is_own: bool) -> String {
        let Unfinished { location, lane, prompt, moves_conversation, .. } = unfinished;
        let lane = if lane == MAIN_LANE { String::new() } else { format!(" --lane {lane}") };
        let command =
            |what: &str| format!("`pinion rewind {what} --session '{}'{lane}`", location.replace('\'', r"'\''"));
        let (undo, scope) = (command("--undo"), if *moves_conversation { "" } else { " --files-only" });
        let (what, remedy, here) = match prompt {
            Some(number) => (
                "A rewind",
                format!("To finish it, run {}. To undo it, run {undo}.", command(&format!("{number}{scope}"))),
                format!(" In the interface, use /rewind {number} or /rewind undo."),
            ),
            None => (
                "Undoing a rewind",
                format!("To finish it, run {undo}. To revert that, undo a second time."),
                " In the interface, use /rewind undo.".into(),
            ),
        };
        format!(
            "{what} was interrupted, so only some files may be restored. {remedy}{} To keep the files as they are, \
             delete {}",
            if is_own { &here } else { "" },
            self.path.display()
        )
    }
}

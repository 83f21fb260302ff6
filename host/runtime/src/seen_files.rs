//! Remembers each file as the model last saw it, so that a tool does not overwrite what the model knows nothing of.
//!
//! A result's details list the files that its call showed or wrote. So a session that is opened again, or that moves
//! to another branch, knows what the model saw there.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use pinion_types::{Message, Object, ToolOutput};
use serde::Deserialize;

use crate::{Environment, utf16};

/// The field of a result's details.
const DETAIL: &str = "seenFiles";
/// No model rewrites a larger file, so of the rest only its size counts.
const MAX_HASHED_BYTES: u64 = 4 << 20;

/// The fingerprint of each file, by its real path.
type Fingerprints = BTreeMap<String, String>;

/// What the model of one lane has seen.
#[derive(Default)]
pub struct SeenFiles(Mutex<Fingerprints>);

impl SeenFiles {
    /// What the results among `messages` say that it has seen.
    pub fn of(messages: &[Arc<Message>]) -> Self {
        let listed = messages.iter().filter_map(|message| match &**message {
            Message::ToolResult(result) => Fingerprints::deserialize(result.details.as_ref()?.get(DETAIL)?).ok(),
            _ => None,
        });
        Self(Mutex::new(listed.flatten().collect()))
    }

    /// Notes a file that the model is shown outside any call, such as one that is attached to a prompt.
    pub fn note_shown(&self, environment: &Environment, path: &Path) {
        let Ok(real) = environment.backend.resolve(&path.to_string_lossy()) else { return };
        if let Some(fingerprint) = environment.fingerprint_at(&real) {
            self.0.lock().unwrap().insert(real.to_string_lossy().into(), fingerprint);
        }
    }
}

/// What a tool does with the files that it opens. It gets UTF-16 as UTF-8, and what it writes is converted back.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FileUse {
    /// It shows them to the model.
    Read,
    /// It changes parts of them, and keeps the rest as it finds it.
    Edit,
    /// It replaces all of their content. That is refused if a file has changed since the model last saw it.
    Write,
}

/// The files of one call of a tool that has a [`FileUse`].
pub(crate) struct CallFiles {
    pub usage: FileUse,
    seen: Arc<SeenFiles>,
    /// What this call has added to `seen`.
    noted: Mutex<Fingerprints>,
    /// The file that it last read whole, with the bytes that it had then. `None` stands for one that was missing.
    pub last_read: Mutex<Option<(PathBuf, Option<Vec<u8>>)>>,
}

impl CallFiles {
    pub fn new(usage: FileUse, seen: Arc<SeenFiles>) -> Self {
        Self { usage, seen, noted: Mutex::default(), last_read: Mutex::default() }
    }

    /// Whether the model has seen the file, and it was another then.
    pub fn has_changed(&self, real: &Path, fingerprint: &str) -> bool {
        self.seen.0.lock().unwrap().get(&*real.to_string_lossy()).is_some_and(|seen| seen != fingerprint)
    }

    pub fn note(&self, real: &Path, fingerprint: String) {
        self.noted.lock().unwrap().insert(real.to_string_lossy().into(), fingerprint);
    }

    /// Ends the call. Only now has the model seen anything, and nothing if the call has failed.
    pub fn finish(&self, output: &mut ToolOutput, is_saved: bool) {
        let noted = std::mem::take(&mut *self.noted.lock().unwrap());
        if output.is_error || noted.is_empty() {
            return;
        }
        if is_saved && let Some(details) = output.details.get_or_insert_with(|| Object::new().into()).as_object_mut() {
            details.insert(DETAIL.into(), serde_json::json!(noted));
        }
        self.seen.0.lock().unwrap().extend(noted);
    }
}

impl Environment {
    /// A fingerprint is saved in the session. So it is taken with secrets masked, or it would let anyone test guesses.
    pub(crate) fn fingerprint(&self, content: impl Read, size: u64) -> io::Result<String> {
        let mut hasher = blake3::Hasher::new();
        hasher.update_reader(self.secrets.reader(utf16::decoded(content.take(MAX_HASHED_BYTES))))?;
        hasher.update(&size.saturating_sub(MAX_HASHED_BYTES).to_le_bytes());
        Ok(hasher.finalize().to_hex()[..16].into())
    }

    pub(crate) fn fingerprint_at(&self, real: &Path) -> Option<String> {
        let (file, found) = (self.backend.open(real).ok()?, self.backend.stat(real).ok()?);
        self.fingerprint(file, found.size).ok()
    }
}

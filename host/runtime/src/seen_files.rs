//! Remembers each file as the model last saw it, so that a tool does not overwrite what the model knows nothing of.
//!
//! A result's details list the files that its call showed or wrote. So a session that is opened again, or that moves
//! to another branch, knows what the model saw there.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use pinion_types::{Message, Object, ToolOutput};
use serde::Deserialize;

use crate::FileUse;

/// The field of a result's details.
const DETAIL: &str = "seenFiles";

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

    pub(crate) fn insert(&self, real: &Path, fingerprint: String) {
        self.0.lock().unwrap().insert(real.to_string_lossy().into(), fingerprint);
    }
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

//! Changes a file that other agents may be changing too.

use super::Result;
use crate::{Error, fs};

/// Each failed try means that another writer has succeeded, so only a file that never rests uses these up.
const MAX_TRIES: usize = 200;

/// Saves what `change` makes of a file's content, and begins again if the file has changed meanwhile.
///
/// The host notices such a change for a tool whose entry in the manifest has `fileUse`.
pub fn update<T>(path: &str, change: impl Fn(std::result::Result<&[u8], &Error>) -> Result<(Vec<u8>, T)>) -> Result<T> {
    let (mut before, mut tries) = (fs::read(path), 1);
    loop {
        let (after, outcome) = change(before.as_deref())?;
        let Err(error) = fs::write(path, &after) else { return Ok(outcome) };
        drop(after);
        let now = fs::read(path);
        if now.as_ref().ok() == before.as_ref().ok() || tries == MAX_TRIES {
            return Err(error.into());
        }
        (before, tries) = (now, tries + 1);
    }
}

//! What the stores share for a session that is deleted or replaced while it has a writer.

use std::fs::Metadata;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// Tells an open file from any other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct FileId(u64, u64);

impl FileId {
    pub fn of(file: &Metadata) -> Self {
        Self(file.dev(), file.ino())
    }

    /// Whether `path` is known to lead to another file, or to none.
    pub fn is_replaced(self, path: &Path) -> bool {
        match path.metadata() {
            Ok(named) => Self::of(&named) != self,
            Err(cause) => matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory),
        }
    }
}

/// The name under which something else is kept that had taken the session's place.
pub(crate) fn backup_name(name: &str) -> String {
    format!("{name}.replaced-{}", jiff::Timestamp::now().as_millisecond())
}

pub(crate) fn warning(location: &str, other: Option<&str>) -> String {
    let kept = other.map(|other| format!(" The file that replaced it is now at {other}.")).unwrap_or_default();
    format!("The session {location} was deleted or replaced while it was in use, so it was saved again.{kept}")
}

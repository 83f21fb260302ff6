//! What went wrong, as one line that is safe to show although it quotes strangers.

use std::io;
use std::path::Path;

use pinion_inspection::LoadError;
use unicode_general_category::{GeneralCategory, get_general_category};

/// The cause and the remedy, on one line.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// What this crate's functions return.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(message: impl AsRef<str>) -> Self {
        Self(inert_line(message.as_ref()))
    }

    pub(crate) fn unwritable(path: &Path, cause: io::Error) -> Self {
        Self::new(format!("Cannot write {}: {cause}. Check its permissions and free disk space.", path.display()))
    }
}

impl From<LoadError> for Error {
    fn from(cause: LoadError) -> Self {
        Self::new(cause.to_string())
    }
}

/// `text` on one line, with a visible mark for each character that could drive a terminal, hide or reorder text.
pub fn inert_line(text: &str) -> String {
    let is_active = |c| matches!(get_general_category(c), GeneralCategory::Control | GeneralCategory::Format);
    text.split_whitespace().collect::<Vec<_>>().join(" ").replace(is_active, "\u{fffd}")
}

macro_rules! fail {
    ($($message:tt)*) => {
        return Err($crate::Error::new(format!($($message)*)))
    };
}
pub(crate) use fail;

//! Errors, and the advice that goes with a refusal.

use std::fmt::Display;
use std::io;

use crate::Permission;

pub(crate) const TURN_OFF: &str = "run pinion with `--sandbox off`";

/// Why a path cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The policy forbids it. The text names the path and says how the user can allow it.
    #[error("{0}")]
    Refused(String),
    /// The policy forbids it until the user allows it.
    #[error("{reason} To allow it, the user can {}, or {TURN_OFF}.", permission.remedy())]
    NeedsPermission {
        /// A sentence that names the path.
        reason: String,
        /// What to ask the user for.
        permission: Permission,
    },
    /// The path could not be resolved or opened.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Says which step failed, since an errno alone explains little.
pub trait Context<T> {
    /// Puts `step` before the error's own text.
    fn context(self, step: impl Display) -> io::Result<T>;
}

impl<T, E: Into<io::Error>> Context<T> for Result<T, E> {
    fn context(self, step: impl Display) -> io::Result<T> {
        self.map_err(|error| {
            let error = error.into();
            io::Error::new(error.kind(), format!("{step}: {error}"))
        })
    }
}

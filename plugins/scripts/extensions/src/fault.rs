//! Errors in the form that Node.js gives them.

use pinion_sdk::{Error, ErrorKind};

/// An error's code in Node, and a sentence.
pub struct Fault(pub &'static str, pub String);

impl From<Error> for Fault {
    fn from(Error { kind, message }: Error) -> Self {
        let code = match kind {
            ErrorKind::Denied => "EACCES",
            ErrorKind::NotFound => "ENOENT",
            ErrorKind::TimedOut => "ETIMEDOUT",
            ErrorKind::Invalid => "EINVAL",
            _ => "EIO",
        };
        Self(code, message)
    }
}

//! The interface through which secrets are kept out of what plugins read, and put back into what they write.

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

/// Puts placeholders in place of a session's secrets.
pub trait Masker: Send + Sync {
    /// Whether it ever masks anything.
    fn is_masking(&self) -> bool {
        true
    }

    /// Loads the secrets of a file that is about to be read, if it is of a kind that holds any.
    fn scan_file(&self, real: &Path);

    /// Loads new and changed files. `is_thorough` is for work that walks the whole tree anyway.
    fn rescan(&self, is_thorough: bool);

    /// Masks the secrets that are loaded.
    fn mask<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]>;

    /// Masks them in a file as it is read.
    fn reader<'a>(&self, file: Box<dyn Read + Send + 'a>) -> Box<dyn Read + Send + 'a>;

    /// Makes the maskers of a command's stdout and stderr. Call it before the command starts.
    fn output(&self, arguments: &[String], folder: &Path) -> [Option<Box<dyn OutputMasker>>; 2];

    /// Whether the bytes hold anything that looks like a placeholder.
    fn has_placeholder(&self, bytes: &[u8]) -> bool;

    /// Returns the first placeholder in `text` that stands for a secret.
    fn placeholder_in(&self, text: &str) -> Option<String>;

    /// Puts the secrets of `old` back into the `new` content of a file. An error is a sentence for the model.
    fn restore(&self, real: &Path, old: &[u8], new: &[u8], is_from_model: bool) -> Result<Vec<u8>, String>;
}

/// Masks output that comes in chunks, which can split a secret anywhere.
pub trait OutputMasker: Send + Sync {
    /// Takes more output, and returns what can be passed on.
    fn push(&mut self, chunk: &[u8]) -> Vec<u8>;

    /// Whether some output has not been passed on.
    fn is_holding(&self) -> bool;

    /// Returns what need not be held back once the output has paused.
    fn pause(&mut self) -> Vec<u8>;

    /// Returns all that was held back.
    fn flush(&mut self) -> Vec<u8>;
}

/// A masker that knows no secret.
pub struct NoSecrets;

impl Masker for NoSecrets {
    fn is_masking(&self) -> bool {
        false
    }

    fn scan_file(&self, _: &Path) {}

    fn rescan(&self, _: bool) {}

    fn mask<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        bytes.into()
    }

    fn reader<'a>(&self, file: Box<dyn Read + Send + 'a>) -> Box<dyn Read + Send + 'a> {
        file
    }

    fn output(&self, _: &[String], _: &Path) -> [Option<Box<dyn OutputMasker>>; 2] {
        [None, None]
    }

    fn has_placeholder(&self, _: &[u8]) -> bool {
        false
    }

    fn placeholder_in(&self, _: &str) -> Option<String> {
        None
    }

    fn restore(&self, _: &Path, _: &[u8], new: &[u8], _: bool) -> Result<Vec<u8>, String> {
        Ok(new.into())
    }
}

//! Lets the file tools work on UTF-16 as if it were UTF-8.
//!
//! The host converts, and not each tool, because secrets have to be masked in the text and put back into it.

use std::io::Read;

use encoding_rs::{Encoding, UTF_8, UTF_16BE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{Error, Result};

/// A file that has UTF-16's byte order mark, as UTF-8 without the mark. Any other is passed on as it is.
pub fn decoded<R: Read>(file: R) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).build(file)
}

/// Whether [`decoded`] would change a file that begins so.
pub fn has_mark(start: &[u8]) -> bool {
    Encoding::for_bom(start).is_some_and(|(encoding, _)| encoding != UTF_8)
}

/// Encodes `text` in the byte order of `old`, which [has the mark](has_mark).
pub(crate) fn encoded_like(old: &[u8], text: &[u8]) -> Result<Vec<u8>> {
    let ((_, encoding, is_damaged), text) = (UTF_8.decode(old), str::from_utf8(text));
    let Some(text) = text.ok().filter(|_| !is_damaged) else {
        let remedy = "Change it with a command, or delete it first";
        return Err(Error::Invalid(format!("The file was not changed: it contains invalid UTF-16. {remedy}.")));
    };
    let to_bytes = if encoding == UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
    let units = "\u{feff}".encode_utf16().chain(text.strip_prefix('\u{feff}').unwrap_or(text).encode_utf16());
    Ok(units.flat_map(to_bytes).collect())
}

//! Reads the user's text and JSON files as editors really save them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use pinion_error::{Error, Result};
use pinion_types::Excess;
use serde::de::DeserializeOwned;

/// This limit is far more than any model's context holds.
const MAX_FILE_BYTES: u64 = 32 << 20;

/// Reads a file of the user's. Returns `None` if there is no such file.
pub fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)) {
        Ok(length) if length as u64 > MAX_FILE_BYTES => {
            Err(Error::file(path, format!("it is over the limit of {} MiB. Use a smaller file.", MAX_FILE_BYTES >> 20)))
        }
        Ok(_) => Ok(Some(bytes)),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(Error::unreadable(path, cause)),
    }
}

/// The text with no byte order mark and with LF line ends. It is UTF-8, or UTF-16 with that mark.
pub fn to_text(path: &Path, bytes: &[u8]) -> Result<String> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        let problem = "it is not UTF-8, or UTF-16 with a byte order mark. Save it as UTF-8.";
        return Err(Error::file(path, problem));
    }
    Ok(text.replace("\r\n", "\n"))
}

/// Reads a text file of the user's, with no byte order mark and with LF line ends. `None` if there is none.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    read_bytes(path)?.map(|bytes| to_text(path, &bytes)).transpose()
}

/// Reads a JSON object of the user's, which can have comments and trailing commas. A missing file is an empty one.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse_json(path, read_text(path)?.unwrap_or_default())
}

/// Parses the text of such a file. An error names the key and the line.
pub fn parse_json<T: DeserializeOwned>(path: &Path, mut text: String) -> Result<T> {
    let wrong = |problem: String| Error::file(path, format!("{problem}. Fix or remove the file."));
    // This blanks comments in place, so line numbers hold. What it cannot mend, parsing reports.
    _ = json_strip_comments::strip(&mut text);
    if text.trim().is_empty() {
        text = "{}".into();
    }
    if !text.trim_start().starts_with('{') {
        let line = 1 + text[..text.len() - text.trim_start().len()].matches('\n').count();
        return Err(wrong(format!("expected a JSON object at line {line}")));
    }
    if let Excess(Some(excess)) = Excess::of_json(text.as_bytes()) {
        return Err(wrong(format!("it is {excess}")));
    }
    // The second reading names the key, and the first finds text after the object.
    serde_json::from_str(&text).map_err(|cause| {
        let again = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(&text));
        wrong(again.err().map_or_else(|| cause.to_string(), |named| named.to_string()))
    })
}

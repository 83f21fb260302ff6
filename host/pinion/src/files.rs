//! Reads the user's text and JSON files as editors really save them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use pinion_types::Excess;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// Far more than any model's context holds.
const MAX_FILE_BYTES: u64 = 32 << 20;

pub(crate) fn problem(path: &Path, problem: impl ToString) -> Error {
    Error::File { path: path.into(), problem: problem.to_string() }
}

/// `None` if there is no such file.
pub(crate) fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)) {
        Ok(length) if length as u64 > MAX_FILE_BYTES => {
            Err(problem(path, format!("it is over the limit of {} MiB. Use a part of it.", MAX_FILE_BYTES >> 20)))
        }
        Ok(_) => Ok(Some(bytes)),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(problem(path, format!("it cannot be read: {cause}."))),
    }
}

/// The text with no byte order mark and with LF line ends. It is UTF-8, or UTF-16 with that mark.
pub(crate) fn to_text(path: &Path, bytes: &[u8]) -> Result<String> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        return Err(problem(path, "it is not text in UTF-8, or in UTF-16 with a byte order mark. Save it as UTF-8."));
    }
    Ok(text.replace("\r\n", "\n"))
}

/// Reads a text file of the user's, with no byte order mark and with LF line ends. `None` if there is none.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    read_bytes(path)?.map(|bytes| to_text(path, &bytes)).transpose()
}

/// Reads a JSON object of the user's, which can have comments and trailing commas. A missing file is an empty one.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    JsonFile::read(path)?.parse()
}

/// A JSON object, in which comments and trailing commas are allowed. A missing or blank file is an empty one.
pub(crate) struct JsonFile<'a> {
    path: &'a Path,
    text: String,
}

impl<'a> JsonFile<'a> {
    pub fn read(path: &'a Path) -> Result<Self> {
        Self::from_text(path, read_text(path)?.unwrap_or_default())
    }

    pub fn from_text(path: &'a Path, mut text: String) -> Result<Self> {
        // This blanks comments in place, so line numbers hold. What it cannot mend, parsing reports.
        _ = json_strip_comments::strip(&mut text);
        if text.trim().is_empty() {
            text = "{}".into();
        }
        if !text.trim_start().starts_with('{') {
            let line = 1 + text[..text.len() - text.trim_start().len()].matches('\n').count();
            return Err(problem(
                path,
                format!("expected a JSON object at line {line}. Correct the file, or remove it."),
            ));
        }
        if let Excess(Some(excess)) = Excess::of_json(text.as_bytes()) {
            return Err(problem(path, format!("it is {excess}. Correct the file, or remove it.")));
        }
        Ok(Self { path, text })
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        // The second reading names the key, and the first finds text after the object.
        let named = |cause: serde_json::Error| {
            let again = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(&self.text));
            again.err().map_or_else(|| cause.to_string(), |named| named.to_string())
        };
        serde_json::from_str(&self.text)
            .map_err(named)
            .map_err(|cause| problem(self.path, format!("{cause}. Correct the file, or remove it.")))
    }
}

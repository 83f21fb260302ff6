//! Changes one value in a JSON file of the user's, and leaves the rest as they wrote it.

use std::fs::{self, File, Permissions, TryLockError};
use std::io;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::time::Duration;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use pinion_error::{Error, Result};
use pinion_files::PRIVATE;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::files::{parse_json, read_bytes, read_json};

/// Longer than a refresh may take.
const LOCK_TIMEOUT: Duration = Duration::from_secs(60);

/// Sets or removes the value at `key`, unless the file would then not parse as a `T`.
pub fn set<T: DeserializeOwned>(path: &Path, key: &[&str], value: Option<Value>) -> Result<()> {
    // Settings are often a link into a dotfiles repository, which has to stay one.
    let real = path.canonicalize().unwrap_or_else(|_| path.into());
    let folder = real.parent().unwrap_or(Path::new("."));
    let _one_writer = lock(folder).map_err(|cause| unwritable(path, &cause))?;
    let Some(text) = changed::<T>(path, [(key.into(), value)])? else { return Ok(()) };
    pinion_files::replace_private(&real, text.as_bytes()).map_err(|cause| unwritable(path, &cause))
}

/// Sets or removes keys in a file of secrets, all or none, in place: the sandbox hides this very file, and would not hide a new one.
/// The caller sees to it that there is one writer.
pub fn set_secrets<'a>(path: &Path, changes: impl IntoIterator<Item = (&'a str, Option<Value>)>) -> Result<()> {
    let write = |text: &String| {
        let file = open_secret(path)?;
        file.set_permissions(Permissions::from_mode(PRIVATE))?;
        // With blanks over the old end, the file is valid after the one write, whether or not it is then cut.
        let blanks = " ".repeat((file.metadata()?.len() as usize).saturating_sub(text.len()));
        pinion_files::overwrite(&file, [text, &*blanks].concat().as_bytes())?;
        _ = file.set_len(text.len() as u64);
        Ok(())
    };
    let changes = changes.into_iter().map(|(key, value)| (vec![key], value));
    changed::<Value>(path, changes)?.iter().try_for_each(write).map_err(|cause| unwritable(path, &cause))
}

/// The lock is on the file itself, which is never replaced and which commands cannot open.
pub async fn lock_secret(path: &Path) -> Result<File> {
    let failed = |cause: &dyn ToString| Error::file(path, format!("it cannot be locked: {}.", cause.to_string()));
    let made = path.parent().map_or(Ok(()), fs::create_dir_all);
    let file = made.and_then(|()| open_secret(path)).map_err(|cause| failed(&cause))?;
    let waiting = async {
        // A file system without locks still has to hold keys.
        while let Err(TryLockError::WouldBlock) = file.try_lock() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(LOCK_TIMEOUT, waiting).await.map_err(|_| failed(&"another pinion process holds the lock"))?;
    Ok(file)
}

fn open_secret(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).mode(PRIVATE).open(path)
}

fn unwritable(path: &Path, cause: &io::Error) -> Error {
    Error::file(path, format!("it cannot be written: {cause}. It was not changed."))
}

/// The new text, if it differs. It has to read as a `T`.
fn changed<'a, T: DeserializeOwned>(
    path: &Path,
    changes: impl IntoIterator<Item = (Vec<&'a str>, Option<Value>)>,
) -> Result<Option<String>> {
    read_json::<Value>(path)?;
    // The bytes are taken as they are, so that the line ends and the byte order mark stay.
    let saved = String::from_utf8(read_bytes(path)?.unwrap_or_default())
        .map_err(|_| Error::file(path, "it contains invalid UTF-8, which would be lost. Save it as UTF-8."))?;
    let (mark, text) = saved.split_at(saved.len() - saved.trim_start_matches('\u{feff}').len());
    let root = CstRootNode::parse(text, &ParseOptions::default()).map_err(|cause| Error::file(path, cause))?;
    let mut last_changed = None;
    for (key, value) in changes {
        let (name, parents) = key.split_last().ok_or_else(|| Error::file(path, "no setting was specified."))?;
        let object = parents.iter().fold(root.object_value_or_set(), |object, name| object.object_value_or_set(name));
        match (object.get(name), value.map(input)) {
            (Some(old), Some(value)) => old.set_value(value),
            (Some(old), None) => old.remove(),
            (None, Some(value)) => _ = object.append(name, value),
            (None, None) => continue,
        }
        last_changed = Some(key);
    }
    let Some(key) = last_changed else { return Ok(None) };
    let text = root.to_string();
    let refused = |cause| {
        Error::file(path, format!("{} was not saved, because it would make the file invalid: {cause}", key.join(".")))
    };
    parse_json::<T>(path, text.clone()).map_err(refused)?;
    Ok(Some(format!("{mark}{text}")))
}

fn lock(folder: &Path) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    let handle = File::open(folder)?;
    // A file system without locks still has to hold settings.
    _ = handle.lock();
    Ok(handle)
}

fn input(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => flag.into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.into_iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.into_iter().map(|(name, value)| (name, input(value))).collect())
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    #[test]
    fn saving_keeps_the_bytes_around_a_change_or_refuses() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("settings.json");
        let saved = |before: &[u8]| {
            fs::write(&file, before).unwrap();
            let outcome = super::set::<serde_json::Value>(&file, &["b"], Some(2.into()));
            (outcome.map_err(|error| error.to_string()), fs::read(&file).unwrap())
        };
        let after = "\u{feff}{\r\n  // é\r\n  \"a\": 1,\r\n  \"b\": 2\r\n}\r\n";
        assert_eq!(saved(after.replace(",\r\n  \"b\": 2", "").as_bytes()), (Ok(()), after.into()));
        let (outcome, after) = saved(b"{} // \xe9");
        assert!(outcome.unwrap_err().contains("invalid UTF-8") && after == b"{} // \xe9");
    }
}

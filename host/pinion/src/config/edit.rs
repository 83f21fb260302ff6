//! Changes one value in a JSON file of the user's, and leaves the rest as they wrote it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Result;
use crate::files::{JsonFile, problem, read_text};

/// Nothing is written unless the file reads as a `T` afterwards.
pub(super) fn set<T: DeserializeOwned>(path: &Path, key: &[&str], value: Option<Value>) -> Result<()> {
    let unwritable = |cause: io::Error| problem(path, format!("it cannot be written: {cause}. It is as it was."));
    let (name, parents) = key.split_last().ok_or_else(|| problem(path, "no setting was named."))?;
    // Settings are often a link into a dotfiles repository, which has to stay one.
    let real = path.canonicalize().unwrap_or_else(|_| path.into());
    let folder = real.parent().unwrap_or(Path::new("."));
    let _one_writer = lock(folder).map_err(unwritable)?;

    let text = read_text(path)?.unwrap_or_default();
    JsonFile::from_text(path, text.clone())?.parse::<Value>()?;
    let root = CstRootNode::parse(&text, &ParseOptions::default()).map_err(|cause| problem(path, cause))?;
    let object = parents.iter().fold(root.object_value_or_set(), |object, name| object.object_value_or_set(name));
    match (object.get(name), value.map(input)) {
        (Some(old), Some(value)) => old.set_value(value),
        (Some(old), None) => old.remove(),
        (None, Some(value)) => _ = object.append(name, value),
        (None, None) => return Ok(()),
    }
    let text = root.to_string();
    let refused =
        |cause| problem(path, format!("{} was not saved. With it, the file would be wrong: {cause}", key.join(".")));
    JsonFile::from_text(path, text.clone())?.parse::<T>().map_err(refused)?;
    replace(&real, folder, &text).map_err(unwritable)
}

fn lock(folder: &Path) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    let handle = File::open(folder)?;
    // A file system without locks still has to hold settings.
    _ = handle.lock();
    Ok(handle)
}

fn replace(real: &Path, folder: &Path, text: &str) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(text.as_bytes())?;
    if let Ok(old) = real.metadata() {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.as_file().sync_all()?;
    draft.persist(real)?;
    Ok(())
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

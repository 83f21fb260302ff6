//! Changes a list's file, and leaves the rest of it as the user wrote it.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::entry::{Author, Entry};
use super::list::{file_name, key};
use crate::config::{edit, pins, project_folder, real_workspace};
use crate::files::JsonFile;
use crate::{Error, Options, Result, Scope};

fn file_of(options: &Options, scope: Scope, list: &str) -> Result<(PathBuf, Author)> {
    let (agent_dir, workspace) = (options.agent_dir()?, real_workspace(&options.workspace)?);
    Ok(match project_folder(&workspace, &agent_dir).filter(|_| scope == Scope::Project) {
        Some(project) => (project.join(file_name(list)), Author::Project),
        None => (agent_dir.join(file_name(list)), Author::User),
    })
}

/// Fails unless that file of a list such as `mcp` has the entry.
pub fn require_endpoint(options: &Options, scope: Scope, list: &str, name: &str) -> Result<()> {
    let (file, _) = file_of(options, scope, list)?;
    let found = JsonFile::read(&file)?.parse::<Value>()?[key(list)].get(name).map(drop);
    found.ok_or_else(|| Error::Invalid(format!("{} has no entry {name:?}.", file.display())))
}

/// Adds or replaces an entry of a list such as `mcp`, or removes it. Returns the file.
pub fn save_endpoint(
    options: &Options,
    scope: Scope,
    list: &str,
    name: &str,
    fields: Option<Value>,
) -> Result<PathBuf> {
    let (file, author) = file_of(options, scope, list)?;
    match fields.clone().map(|fields| Entry { name: name.into(), author, file: None, fields }) {
        Some(entry) => _ = entry.target().map_err(|cause| Error::Invalid(entry.unusable(&cause)))?,
        None => require_endpoint(options, scope, list, name)?,
    }
    set(&options.agent_dir()?, &real_workspace(&options.workspace)?, &file, &[&key(list), name], fields).map(|()| file)
}

pub(super) fn set(agent_dir: &Path, workspace: &Path, file: &Path, key: &[&str], value: Option<Value>) -> Result<()> {
    let change = || edit::set::<Value>(file, key, value);
    match file.parent() == Some(agent_dir) {
        true => change(),
        false => pins::keeping(agent_dir, &workspace.join(file.file_name().unwrap_or_default()), file, change),
    }
}

//! The server's folders, for choosing where a session starts.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::extract::{Query, State};
use pinion::{Options, Preferences};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::failure::{Cause, Result};
use crate::json::Json;
use crate::site::Site;

const MAX_FOLDERS: usize = 1000;

#[derive(Deserialize, JsonSchema)]
pub struct FolderQuery {
    /// By default it is the server's own folder. It can begin with `~`.
    path: Option<PathBuf>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Folder {
    path: String,
    parent: Option<String>,
    /// The names of the first 1,000 folders in it, without the hidden ones.
    folders: Vec<String>,
    /// Whether it is in a git repository, and so can have worktrees.
    is_repository: bool,
    /// Whether it has settings or resources that are left out until the user decides on trust.
    needs_trust: bool,
}

/// Returns the real path of a folder that a client names, or of the server's own.
pub fn find(options: &Options, path: Option<&Path>) -> Result<PathBuf> {
    let path = options.resolve(path.unwrap_or(&options.workspace));
    let missing = || Cause::NotFound.saying(format!("{} is not a folder on the server's machine.", path.display()));
    path.canonicalize().ok().filter(|real| real.is_dir()).ok_or_else(missing)
}

pub async fn show(State(site): State<Arc<Site>>, Query(query): Query<FolderQuery>) -> Result<Json<Folder>> {
    tokio::task::spawn_blocking(move || describe(&site.registry.options, query.path.as_deref()).map(Json)).await?
}

fn describe(options: &Options, path: Option<&Path>) -> Result<Folder> {
    let path = find(options, path)?;
    let entries =
        path.read_dir().map_err(|cause| Cause::Refused.saying(format!("Cannot list {}: {cause}.", path.display())))?;
    let names = entries
        .flatten()
        .filter(|entry| entry.path().is_dir())
        .filter_map(|entry| entry.file_name().into_string().ok());
    let mut folders: Vec<_> = names.filter(|name| !name.starts_with('.')).collect();
    folders.sort_by_cached_key(|name| name.to_lowercase());
    folders.truncate(MAX_FOLDERS);
    let preferences = Preferences::load(&Options { workspace: path.clone(), ..options.clone() });
    Ok(Folder {
        path: path.to_string_lossy().into(),
        parent: path.parent().map(|parent| parent.to_string_lossy().into()),
        folders,
        is_repository: path.ancestors().any(|folder| folder.join(".git").exists()),
        needs_trust: preferences.is_ok_and(|it| !it.awaiting_trust().is_empty()),
    })
}

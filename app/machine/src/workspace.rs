//! What a front end shows of a workspace: its paths and its git branch.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const MAX_LISTED: usize = 300_000;
/// A workspace can be a home folder, or on a slow disk.
const MAX_LISTING_TIME: Duration = Duration::from_secs(3);

/// Lists all that git does not ignore, the shallowest first.
pub(crate) fn paths(folder: &Path) -> Vec<String> {
    let (mut walk, began) = (ignore::WalkBuilder::new(folder), Instant::now());
    let entries = walk.hidden(false).require_git(false).filter_entry(|entry| entry.file_name() != ".git").build();
    let entries = entries.flatten().skip(1).take(MAX_LISTED).take_while(|_| began.elapsed() < MAX_LISTING_TIME);
    let relative = |entry: ignore::DirEntry| {
        let end = if entry.file_type()?.is_dir() { "/" } else { "" };
        Some((entry.depth(), format!("{}{end}", entry.path().strip_prefix(folder).ok()?.to_str()?)))
    };
    let mut paths: Vec<_> = entries.filter_map(relative).collect();
    paths.sort_unstable();
    paths.into_iter().map(|(_, path)| path).collect()
}

/// Lists the paths in one folder that begin with `typed`. A folder's path ends in a slash.
pub fn paths_starting_with(resolve: impl Fn(&Path) -> PathBuf, typed: &str) -> Vec<String> {
    let (folder, start) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
    let entries = resolve(folder.as_ref()).read_dir().into_iter().flatten().flatten().take(MAX_LISTED);
    let fitting = |entry: std::fs::DirEntry| {
        let name = entry.file_name().into_string().ok();
        let name = name.filter(|name| name.to_lowercase().starts_with(&start.to_lowercase()))?;
        Some(format!("{folder}{name}{}", if entry.path().is_dir() { "/" } else { "" }))
    };
    let mut paths: Vec<_> = entries.filter_map(fitting).collect();
    paths.sort_unstable();
    paths
}

/// Finds the branch in git's own files, since running git would run what the repository configures.
pub(crate) fn git_branch(folder: &Path) -> Option<String> {
    let first_line = |path: &Path| {
        let file = std::fs::File::open(Some(path).filter(|path| path.is_file())?).ok()?;
        Some(std::io::read_to_string(file.take(4096)).ok()?.lines().next()?.trim().to_owned())
    };
    let root = folder.ancestors().find(|folder| folder.join(".git").exists())?;
    let linked = first_line(&root.join(".git")).and_then(|line| Some(root.join(line.strip_prefix("gitdir:")?.trim())));
    let head = first_line(&linked.unwrap_or_else(|| root.join(".git")).join("HEAD"))?;
    match head.strip_prefix("ref: refs/heads/") {
        // A repository that keeps its references in a reftable has this in place of the name.
        Some(".invalid") => None,
        Some(branch) => Some(branch.into()),
        None => head.get(..7).filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit())).map(Into::into),
    }
}

//! Which branch a workspace is on.

use std::io::Read;
use std::path::Path;

/// It reads git's files itself, since running git would run what the repository configures.
pub(super) fn of(folder: &Path) -> Option<String> {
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

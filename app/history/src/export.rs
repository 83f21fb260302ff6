//! Writes a session to a file that the user names.

use std::fs::File;
use std::io::{BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use pinion_config::Context;
use pinion_error::{Error, Result};
use pinion_files::{Draft, SHARED};
use pinion_session::{NodeId, Tree};

use crate::history::lines_to;

/// Writes a session as one HTML page, by default named for its id.
pub fn page(context: &Context, tree: &mut Tree, page: Option<&Path>) -> Result<PathBuf> {
    let name = tree.header().id.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let path = context.resolve(page.map_or_else(|| format!("pinion-session-{name}.html").into(), Path::to_owned));
    if path.extension().is_some_and(|ending| ending == "jsonl" || ending == "db") {
        return Err(Error::file(&path, "the HTML export would overwrite a session. Specify a .html file."));
    }
    if path.is_file() && !can_be_replaced(&path).map_err(|cause| Error::unwritable(&path, cause))? {
        return Err(Error::file(
            &path,
            "it already exists and is not a previous export. Choose another path, or delete this one.",
        ));
    }
    let written = if path.exists() && !path.is_file() {
        // A pipe or a terminal cannot be replaced.
        File::create(&path).and_then(|mut out| pinion_export::html(tree, &mut out))
    } else {
        let mut page = Vec::new();
        pinion_export::html(tree, &mut page).and_then(|_| pinion_files::replace(&path, &page))
    };
    written.map_err(|cause| Error::unwritable(&path, cause)).map(|()| path)
}

fn can_be_replaced(path: &Path) -> std::io::Result<bool> {
    const HEAD_BYTES: u64 = 256;
    let mut head = Vec::new();
    File::open(path)?.take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok(head.is_empty() || String::from_utf8_lossy(&head).contains(pinion_export::MARK))
}

/// A session file with the entries that lead to `leaf`.
pub fn branch(tree: &mut Tree, leaf: Option<NodeId>, path: PathBuf) -> Result<PathBuf> {
    if path.exists() {
        return Err(Error::file(&path, "it already exists and may be a session. Choose another path."));
    }
    let draft = Draft::beside(&path, SHARED).map_err(|cause| Error::unwritable(&path, cause))?;
    let (mut out, header) = (BufWriter::new(draft.file()), Ok(tree.header().to_json().into_bytes()));
    for line in [header].into_iter().chain(lines_to(tree, leaf)) {
        out.write_all(&[&line?[..], b"\n"].concat()).map_err(|cause| Error::unwritable(&path, cause))?;
    }
    let flushed = out.into_inner().map(drop).map_err(|failed| failed.into_error());
    flushed.and_then(|()| draft.create()).map_err(|cause| Error::unwritable(&path, cause))?;
    Ok(path)
}

//! Decides whether a session may go on in the folder that its header names.
//!
//! Anybody can write a header, so something outside the file has to agree with it: the file's place in the agent
//! directory, or a note there that pinion has used this file in that folder.

use std::fs::{self, DirBuilder};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use pinion_runtime::content_hash;
use pinion_session::Header;
use pinion_session::store::JsonlStore;

use crate::files::problem;
use crate::sessions::{DATABASE_FILE, FOLDER};
use crate::{Options, Result, pi_directory};

const NOTES_FOLDER: &str = "session-folders";

/// A folder that a session's file names, and that pinion has no record of having saved it in.
#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "The session {location} names the folder {folder:?}, and pinion has no record of saving it there. \
     To go on in that folder, start pinion in it. To go on in this one, use --fork."
)]
pub struct UnknownFolder {
    /// Where the session is.
    pub location: String,
    /// The folder's real path.
    pub folder: PathBuf,
}

impl UnknownFolder {
    /// What to ask the user.
    pub const QUESTION: &str = "Work in this session's folder?";

    /// What they need to know for their answer.
    pub fn explanation(&self) -> String {
        format!(
            "The session {:?} names the folder\n  {:?}\nand pinion has no record of saving it there.\n\n\
             ! The agent could then read and change all that is in that folder.",
            self.location, self.folder
        )
    }

    /// Lets the session go on in that folder from now on.
    pub fn allow(&self, options: &Options) -> Result<()> {
        remember(options, &self.location, &self.folder)
    }
}

/// The real path of the header's folder, if that exists and is not `current`.
pub(crate) fn other_folder(header: &Header, current: &Path) -> Option<PathBuf> {
    let named = Some(Path::new(&header.cwd)).filter(|cwd| cwd.is_absolute())?;
    named.canonicalize().ok().filter(|real| real != current)
}

/// `folder` is a real path.
pub(crate) fn check(options: &Options, location: &str, folder: &Path) -> std::result::Result<(), UnknownFolder> {
    let is_known =
        is_filed_under(options, location, folder) || note(options, location, folder).is_ok_and(|it| it.exists());
    if is_known { Ok(()) } else { Err(UnknownFolder { location: location.into(), folder: folder.into() }) }
}

/// Notes that the session belongs in `folder`, unless that is known.
pub(crate) fn remember(options: &Options, location: &str, folder: &Path) -> Result<()> {
    if check(options, location, folder).is_ok() {
        return Ok(());
    }
    let note = note(options, location, folder)?;
    let made = DirBuilder::new().recursive(true).mode(0o700).create(note.parent().expect("it was joined to one"));
    made.and_then(|()| fs::write(&note, "")).map_err(|cause| problem(&note, format!("it cannot be written: {cause}.")))
}

/// Only the user can write to the agent directories of pinion and pi, and an embedder answers for its own store.
fn is_filed_under(options: &Options, location: &str, folder: &Path) -> bool {
    let is_in = |agent_dir: PathBuf| {
        let root = agent_dir.join(FOLDER);
        let database =
            location.rsplit_once('#').filter(|(_, name)| !name.contains('/')).map(|(file, _)| Path::new(file));
        let own_folder = JsonlStore::by_workspace(root.clone()).folder(&folder.to_string_lossy());
        database.is_some_and(|file| is_same(file, &root.join(DATABASE_FILE)))
            || Path::new(location).parent().is_some_and(|parent| is_same(parent, &own_folder))
    };
    (options.store.is_some() && !Path::new(location).exists())
        || options.agent_dir().is_ok_and(is_in)
        || pi_directory(options).is_some_and(is_in)
}

fn is_same(one: &Path, other: &Path) -> bool {
    one == other || one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

fn note(options: &Options, location: &str, folder: &Path) -> Result<PathBuf> {
    // A new session has no file yet, and maybe no folder.
    let path = Path::new(location);
    let real = path
        .ancestors()
        .skip(1)
        .find_map(|above| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?)));
    let name =
        content_hash(&[real.as_deref().unwrap_or(path), folder].map(|path| path.as_os_str().as_bytes()).join(&0));
    Ok(options.agent_dir()?.join(NOTES_FOLDER).join(name.replace(':', "-")))
}

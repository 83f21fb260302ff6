//! Decides whether a session may go on in the folder that its header names.
//!
//! Anybody can write a header, so something outside the file has to agree with it: the file's place in the agent
//! directory, or a note there that pinion has used this file in that folder.

use std::fs::{self, DirBuilder};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use pinion_error::{Error, Result, UnknownFolder};
use pinion_inspection::content_hash;
use pinion_session::Header;
use pinion_store::JsonlStore;

use super::{DATABASE_FILE, SESSIONS_FOLDER, Sessions};

const NOTES_FOLDER: &str = "session-folders";

impl Sessions {
    /// Fails unless the session is known to belong in `folder`, which is a real path.
    pub fn check_folder(&self, location: &str, folder: &Path) -> Result<(), UnknownFolder> {
        let is_known = self.is_filed_under(location, folder) || self.note(location, folder).exists();
        if is_known { Ok(()) } else { Err(UnknownFolder { location: location.into(), folder: folder.into() }) }
    }

    /// Notes that the session belongs in `folder`, unless that is known.
    pub fn remember_folder(&self, location: &str, folder: &Path) -> Result<()> {
        if self.check_folder(location, folder).is_ok() {
            return Ok(());
        }
        let note = self.note(location, folder);
        let made = DirBuilder::new().recursive(true).mode(0o700).create(note.parent().expect("it was joined to one"));
        made.and_then(|()| fs::write(&note, "")).map_err(|cause| Error::unwritable(&note, cause))
    }

    /// Only the user can write to the agent directories of pinion and pi, and an embedder answers for its own store.
    fn is_filed_under(&self, location: &str, folder: &Path) -> bool {
        let is_in = |agent_dir: PathBuf| {
            let root = agent_dir.join(SESSIONS_FOLDER);
            let database =
                location.rsplit_once('#').filter(|(_, name)| !name.contains('/')).map(|(file, _)| Path::new(file));
            let own_folder = JsonlStore::by_workspace(root.clone()).folder(&folder.to_string_lossy());
            database.is_some_and(|file| is_same(file, &root.join(DATABASE_FILE)))
                || Path::new(location).parent().is_some_and(|parent| is_same(parent, &own_folder))
        };
        (self.own_store.is_some() && !Path::new(location).exists())
            || is_in(self.context.agent_dir.clone())
            || self.context.pi_directory().is_some_and(is_in)
    }

    fn note(&self, location: &str, folder: &Path) -> PathBuf {
        // A new session has no file yet, and maybe no folder.
        let path = Path::new(location);
        let mut folders = path.ancestors().skip(1);
        let real = folders.find_map(|above| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?)));
        let name =
            content_hash(&[real.as_deref().unwrap_or(path), folder].map(|path| path.as_os_str().as_bytes()).join(&0));
        self.context.agent_dir.join(NOTES_FOLDER).join(name.replace(':', "-"))
    }
}

/// The real path of the header's folder, if that exists and is not `current`.
pub fn other_folder(header: &Header, current: &Path) -> Option<PathBuf> {
    let named = Some(Path::new(&header.cwd)).filter(|cwd| cwd.is_absolute())?;
    named.canonicalize().ok().filter(|real| real != current)
}

fn is_same(one: &Path, other: &Path) -> bool {
    one == other || one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

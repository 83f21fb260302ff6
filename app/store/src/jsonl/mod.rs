//! One file of JSON lines for each session, laid out as pi does it.

mod draft;
mod file;
mod head;
mod resave;
mod window;

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use pinion_session::{Error, Header, Log, Result, VERSION};

use self::draft::Draft;
use self::file::JsonlFile;
use crate::copy::lines_of;
use crate::migrate::Migrated;
use crate::naming::{names_other_than, stem};
use crate::{Lines, Listed, Store, in_parallel, last_used_first};

/// Keeps sessions as `.jsonl` files. A location is a path, and may be anywhere.
pub struct JsonlStore {
    root: PathBuf,
    folder_per_workspace: bool,
}

impl JsonlStore {
    /// Keeps each workspace's sessions in a folder of their own below `root`.
    pub fn by_workspace(root: PathBuf) -> Self {
        Self { root, folder_per_workspace: true }
    }

    /// Keeps all sessions directly in `folder`.
    pub fn flat(folder: PathBuf) -> Self {
        Self { root: folder, folder_per_workspace: false }
    }

    /// Begins a session at `path`, where there must be no file or an empty one when its first entry is saved.
    pub fn create_at(path: &Path, header: Header) -> Box<dyn Log> {
        Box::new(JsonlFile::unsaved(path, header))
    }

    fn path_for(&self, header: &Header) -> PathBuf {
        self.folder(&header.cwd).join(stem(header) + ".jsonl")
    }

    /// `session` is from the folder for `workspace`, which other workspaces may share.
    fn if_in_workspace(&self, mut session: Listed, workspace: Option<&Path>) -> Option<Listed> {
        let Some(workspace) = workspace.filter(|_| !session.header.is_in(workspace)) else { return Some(session) };
        let (header, workspace) = (&mut session.header, workspace.to_string_lossy());
        if self.folder_per_workspace && header.cwd.is_empty() {
            header.cwd = workspace.into();
            return Some(session);
        }
        let is_misfiled = self.folder(&header.cwd) != self.folder(&workspace);
        (is_misfiled || (header.is_damaged() && header.cwd.is_empty())).then_some(session)
    }

    /// Where the sessions of `workspace` are kept.
    pub fn folder(&self, workspace: &str) -> PathBuf {
        if !self.folder_per_workspace {
            return self.root.clone();
        }
        let name = workspace.strip_prefix('/').unwrap_or(workspace).replace(['/', '\\', ':'], "-");
        // A file name holds 255 bytes. Workspaces can share a folder anyway, and headers tell them apart.
        self.root.join(format!("--{}--", &name[..name.floor_char_boundary(251)]))
    }

    /// Lists the sessions, but opens no file whose stem `is_skipped`.
    fn list_except(&self, workspace: Option<&Path>, is_skipped: impl Fn(&str) -> bool) -> Result<Vec<Listed>> {
        let paths = match workspace {
            Some(workspace) => paths_in(&self.folder(&workspace.to_string_lossy()))?,
            // One folder that cannot be read should not hide the others.
            None if self.folder_per_workspace => {
                paths_in(&self.root)?.iter().flat_map(|folder| paths_in(folder).unwrap_or_default()).collect()
            }
            None => paths_in(&self.root)?,
        };
        let files = paths.iter().filter(|path| path.extension().is_some_and(|ending| ending == "jsonl"));
        let files = files.filter(|path| !path.file_stem().and_then(OsStr::to_str).is_some_and(&is_skipped));
        let sessions = in_parallel(files, |path| head::describe(path)).flatten();
        Ok(last_used_first(sessions.filter_map(|session| self.if_in_workspace(session, workspace)).collect()))
    }
}

impl Store for JsonlStore {
    fn list(&self, workspace: Option<&Path>) -> Result<Vec<Listed>> {
        self.list_except(workspace, |_| false)
    }

    fn with_id(&self, workspace: Option<&Path>, id: &str) -> Result<Vec<Listed>> {
        let sessions = self.list_except(workspace, names_other_than(id))?;
        Ok(sessions.into_iter().filter(|session| session.header.id == id).collect())
    }

    fn create(&self, header: Header) -> Result<Box<dyn Log>> {
        Ok(Self::create_at(&self.path_for(&header), header))
    }

    fn open(&self, location: &str) -> Result<Box<dyn Log>> {
        let file = JsonlFile::locked(location, File::options().read(true).append(true))?;
        Ok(Box::new(if file.header().version < VERSION { migrate_on_disk(file)? } else { file }))
    }

    fn read(&self, location: &str) -> Result<Box<dyn Log>> {
        let file = JsonlFile::unlocked(location)?;
        Ok(if file.header().version < VERSION { Box::new(Migrated::new(file)) } else { Box::new(file) })
    }

    fn remove(&self, location: &str) -> Result<()> {
        let _writer = JsonlFile::locked(location, File::options().read(true))?;
        fs::remove_file(location).map_err(|cause| Error::Remove { location: location.into(), cause })
    }

    fn set_modified(&self, location: &str, time: std::time::SystemTime) -> Result<()> {
        File::open(location).and_then(|file| file.set_modified(time)).map_err(|cause| Error::write(location, cause))
    }

    fn import(&self, header: Header, lines: &mut Lines) -> Result<Box<dyn Log>> {
        let path = self.path_for(&header);
        let location = path.display().to_string();
        match Draft::write(&path, &header, lines)?.publish(&path) {
            Ok(published) => Ok(Box::new(JsonlFile::written(&path, header, published))),
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => Err(Error::Exists { location }),
            Err(cause) => Err(Error::Write { location, cause }),
        }
    }
}

fn paths_in(folder: &Path) -> Result<Vec<PathBuf>> {
    match folder.read_dir() {
        Ok(files) => Ok(files.flatten().map(|file| file.path()).collect()),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        Err(cause) => Err(Error::read(&folder.to_string_lossy(), cause)),
    }
}

/// The old file stays locked until the new one, locked too, has taken its place.
fn migrate_on_disk(old: JsonlFile) -> Result<JsonlFile> {
    let mut migrated = Migrated::new(old);
    let (location, header) = (migrated.location().to_owned(), migrated.header().clone());
    // A symbolic link stays one.
    let target = fs::canonicalize(&location).map_err(|cause| Error::read(&location, cause))?;
    let draft = Draft::write(&target, &header, &mut lines_of(&mut migrated)?)?;
    let replaced =
        File::open(&target).and_then(|old| draft.replace(&old)).map_err(|cause| Error::write(&location, cause))?;
    Ok(JsonlFile::written(location.as_ref(), header, replaced))
}

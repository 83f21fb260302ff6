//! One file of JSON lines for each session, laid out as pi does it.

mod file;

use std::io;
use std::path::{Path, PathBuf};

use super::{Listed, Log, Store};
use crate::{Error, Header, Result};

/// Keeps sessions as `.jsonl` files.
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

    fn folder(&self, workspace: &str) -> PathBuf {
        if !self.folder_per_workspace {
            return self.root.clone();
        }
        let name = workspace.strip_prefix('/').unwrap_or(workspace).replace(['/', '\\', ':'], "-");
        // A file name holds 255 bytes. Workspaces can share a folder anyway, and headers tell them apart.
        self.root.join(format!("--{}--", &name[..name.floor_char_boundary(251)]))
    }
}

impl Store for JsonlStore {
    fn list(&self, workspace: &Path) -> Result<Vec<Listed>> {
        let folder = self.folder(&workspace.to_string_lossy());
        let files = match folder.read_dir() {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            files => files.map_err(|cause| Error::Read { location: folder.display().to_string(), cause })?,
        };
        let paths =
            files.flatten().map(|file| file.path()).filter(|path| path.extension().is_some_and(|e| e == "jsonl"));
        let sessions = paths.filter_map(|path| file::describe(&path));
        let mut sessions: Vec<_> = sessions.filter(|session| Path::new(&session.header.cwd) == workspace).collect();
        sessions.sort_by(|a, b| (b.modified, &b.location).cmp(&(a.modified, &a.location)));
        Ok(sessions)
    }

    fn create(&self, header: Header) -> Result<Box<dyn Log>> {
        let name = format!("{}_{}.jsonl", header.timestamp.replace([':', '.'], "-"), header.id);
        Ok(Box::new(file::JsonlFile::unsaved(&self.folder(&header.cwd).join(name), header)))
    }

    fn open(&self, location: &str) -> Result<Box<dyn Log>> {
        Ok(Box::new(file::JsonlFile::open(Path::new(location))?))
    }
}

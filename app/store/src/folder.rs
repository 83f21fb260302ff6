//! The folder of a new file, whose name outlasts a loss of power only once that folder is synced.

use std::fs::{DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::{self, Path, PathBuf};

pub(crate) struct Folder {
    pub path: PathBuf,
    /// How many folders had to be made. The name of each is news to its parent.
    made: usize,
}

impl Folder {
    /// Makes what is missing on the way to `file`.
    pub fn make_for(file: &Path) -> io::Result<Self> {
        let mut path = path::absolute(file)?;
        path.pop();
        let made = path.ancestors().take_while(|folder| !folder.exists()).count();
        // A conversation holds whatever the tools have read.
        DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
        Ok(Self { path, made })
    }

    pub fn sync(&self) -> io::Result<()> {
        // Some file systems cannot sync a folder, and some folders can be written but not opened.
        let is_impossible =
            |kind| matches!(kind, ErrorKind::InvalidInput | ErrorKind::Unsupported | ErrorKind::PermissionDenied);
        for folder in self.path.ancestors().take(self.made + 1) {
            match File::open(folder).and_then(|folder| folder.sync_all()) {
                Err(cause) if !is_impossible(cause.kind()) => return Err(cause),
                _ => {}
            }
        }
        Ok(())
    }
}

//! Saves a file for a rewind just before a plugin changes it.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use pinion_agent::async_trait;
use pinion_runtime::backend::{
    Access, Alteration, Backend, Command, Entry, Error, Listing, Matches, Metadata, Pattern, Process, Result, Selection,
};

use crate::saving::Saver;

/// A backend that saves each file before it changes.
pub struct SavingBackend {
    /// The backend that does the work.
    pub inner: Arc<dyn Backend>,
    /// Saves the files, for as long as its lane is open.
    pub saver: Weak<Saver>,
}

impl SavingBackend {
    fn save(&self, real: &Path) -> Result<()> {
        self.saver.upgrade().iter().try_for_each(|saver| saver.save_file(real)).map_err(Error::Invalid)
    }
}

// A method that is left out here would get the trait's default, in place of the inner backend's own.
#[deny(clippy::missing_trait_methods)]
#[async_trait]
impl Backend for SavingBackend {
    fn write(&self, real: &Path, data: &[u8]) -> Result<()> {
        self.save(real).and_then(|()| self.inner.write(real, data))
    }

    fn replace(&self, real: &Path, old: Option<&[u8]>, data: &[u8]) -> Result<()> {
        self.save(real).and_then(|()| self.inner.replace(real, old, data))
    }

    fn alter(&self, real: &Path, alteration: &Alteration) -> Result<()> {
        self.save(real).and_then(|()| self.inner.alter(real, alteration))
    }

    fn workspace(&self) -> &Path {
        self.inner.workspace()
    }

    fn temp_dir(&self) -> &Path {
        self.inner.temp_dir()
    }

    fn is_temporary(&self, real: &Path) -> bool {
        self.inner.is_temporary(real)
    }

    fn resolve(&self, path: &str) -> io::Result<PathBuf> {
        self.inner.resolve(path)
    }

    fn admit(&self, path: &str, access: Access) -> Result<PathBuf> {
        self.inner.admit(path, access)
    }

    fn identity(&self, path: &str) -> Option<String> {
        self.inner.identity(path)
    }

    fn stat(&self, real: &Path) -> Result<Metadata> {
        self.inner.stat(real)
    }

    fn open(&self, real: &Path) -> Result<Box<dyn Read + Send>> {
        self.inner.open(real)
    }

    fn create_temp(&self, suffix: &str) -> Result<(PathBuf, Box<dyn Write + Send>)> {
        self.inner.create_temp(suffix)
    }

    fn read_dir(&self, real: &Path) -> Result<Vec<Entry>> {
        self.inner.read_dir(real)
    }

    fn walk(&self, selection: &Selection) -> Result<Listing> {
        self.inner.walk(selection)
    }

    fn search(&self, selection: &Selection, pattern: &Pattern) -> Result<Matches> {
        self.inner.search(selection, pattern)
    }

    async fn spawn(&self, command: Command) -> io::Result<Process> {
        if let Some(saver) = self.saver.upgrade() {
            saver.recorded().await.map_err(io::Error::other)?;
        }
        self.inner.spawn(command).await
    }

    fn confinement(&self) -> Option<String> {
        self.inner.confinement()
    }

    fn is_network_closed(&self) -> bool {
        self.inner.is_network_closed()
    }
}

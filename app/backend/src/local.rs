//! This machine's files and commands, under the sandbox's policy.

use std::fs::FileType;
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};
use std::time::UNIX_EPOCH;

use pinion_agent::async_trait;
use pinion_runtime::backend::{
    Access, Alteration, Backend, Command, Entry, FileKind, Listing, Matches, Metadata, Pattern, Process, Result,
    Selection, require_unchanged,
};
use pinion_sandbox::{Launcher, Network, Policy};

use crate::{output_files, search};

/// This machine. Dropping it ends every command that it started.
pub struct Local {
    policy: Arc<Policy>,
    launcher: Launcher,
    /// Old output is removed at the first command, so that starting costs nothing.
    tidied: Once,
}

impl Local {
    /// Files are held to the launcher's policy too.
    pub fn new(launcher: Launcher) -> Self {
        Self { policy: launcher.policy().clone(), launcher, tidied: Once::new() }
    }
}

fn kind(file_type: FileType) -> FileKind {
    match file_type {
        _ if file_type.is_dir() => FileKind::Directory,
        _ if file_type.is_file() => FileKind::File,
        _ => FileKind::Other,
    }
}

fn target_kind(path: &Path, file_type: FileType) -> FileKind {
    if file_type.is_symlink() {
        return path.metadata().map_or(FileKind::Other, |target| kind(target.file_type()));
    }
    kind(file_type)
}

#[async_trait]
impl Backend for Local {
    fn workspace(&self) -> &Path {
        self.policy.workspace()
    }

    fn temp_dir(&self) -> &Path {
        self.policy.temp_dir()
    }

    fn is_temporary(&self, real: &Path) -> bool {
        self.policy.in_temp(real)
    }

    fn resolve(&self, path: &str) -> io::Result<PathBuf> {
        self.policy.resolve(path)
    }

    fn admit(&self, path: &str, access: Access) -> Result<PathBuf> {
        Ok(match access {
            Access::Read => self.policy.readable(path)?.path().into(),
            Access::Write => self.policy.writable(path)?.path().into(),
        })
    }

    fn identity(&self, path: &str) -> Option<String> {
        let real = self.resolve(path).ok()?;
        // One file can have several real paths, through hard links or letter case.
        let by_number = real.metadata().map(|file| format!("{}:{}", file.dev(), file.ino()));
        Some(by_number.unwrap_or_else(|_| real.display().to_string()))
    }

    fn stat(&self, real: &Path) -> Result<Metadata> {
        let found = real.metadata()?;
        let modified = found.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
        Ok(Metadata { kind: kind(found.file_type()), size: found.len(), modified_ms: modified.as_millis() as u64 })
    }

    fn open(&self, real: &Path) -> Result<Box<dyn Read + Send>> {
        Ok(Box::new(self.policy.open_real(real)?))
    }

    fn write(&self, real: &Path, data: &[u8]) -> Result<()> {
        Ok(self.policy.write_real(real, data)?)
    }

    fn replace(&self, real: &Path, old: Option<&[u8]>, data: &[u8]) -> Result<()> {
        Ok(self.policy.writable_real(real)?.write_if(&|now| require_unchanged(now, old), data)?)
    }

    fn alter(&self, real: &Path, alteration: &Alteration) -> Result<()> {
        let path = self.policy.writable_real(real)?;
        Ok(match alteration {
            Alteration::Append(data) => path.append(data),
            Alteration::MakeDir => path.make_dir(),
            Alteration::Remove => path.remove(),
        }?)
    }

    fn create_temp(&self, suffix: &str) -> Result<(PathBuf, Box<dyn Write + Send>)> {
        let (file, path) = output_files::create(self.temp_dir(), suffix)?;
        Ok((path, Box::new(file)))
    }

    fn read_dir(&self, real: &Path) -> Result<Vec<Entry>> {
        // A cache shows what commands have added to it too.
        let added = self.policy.in_layer(real).and_then(|layer| layer.read_dir().ok()).into_iter().flatten().flatten();
        let added = added.filter(|entry| real.join(entry.file_name()).symlink_metadata().is_err());
        let described = real.read_dir()?.chain(added.map(Ok)).map(|entry| {
            let entry = entry?;
            let kind = target_kind(&entry.path(), entry.file_type()?);
            Ok(Entry { path: entry.file_name().to_string_lossy().into_owned(), kind })
        });
        described.collect()
    }

    fn walk(&self, selection: &Selection) -> Result<Listing> {
        let walk = search::walker(&self.policy, selection).sort_by_file_name(Ord::cmp).build();
        Ok(selection.list(walk.flatten().filter_map(|entry| {
            let kind = target_kind(entry.path(), entry.file_type()?);
            Some((entry.into_path(), kind))
        })))
    }

    fn search(&self, selection: &Selection, pattern: &Pattern) -> Result<Matches> {
        search::in_parallel(&self.policy, selection, pattern)
    }

    async fn spawn(&self, mut command: Command) -> io::Result<Process> {
        self.tidied.call_once(|| output_files::remove_old(self.temp_dir()));
        // Only the folder is resolved, since a program that is a link may act on the name it was called by.
        if command.program.starts_with('~')
            && let Some(program) = pinion_files::expand_home(&command.program, self.resolve("~").ok().as_deref())
        {
            command.program = program.to_string_lossy().into_owned();
        }
        Ok(self.launcher.spawn(command).await?.into())
    }

    fn confinement(&self) -> Option<String> {
        self.policy.confinement()
    }

    fn is_network_closed(&self) -> bool {
        self.policy.network() != Network::On
    }
}

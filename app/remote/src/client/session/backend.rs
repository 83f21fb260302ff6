//! The other machine's files and commands, for the plugins' imports.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::{Buf, Bytes};
use pinion_agent::async_trait;
use pinion_runtime::backend::{
    Access, Alteration, Backend, Command, Entry, Listing, Matches, Metadata, Pattern, Permissions, Process, Result,
    Selection,
};
use pinion_sandbox::{Denial, Lease, Mode, Network, Permission, SandboxRequest};
use serde::de::DeserializeOwned;
use serde_bytes::ByteBuf;

use super::RemoteSession;
use super::shared::Shared;
use crate::client::connection::{Patience, RUNTIME};
use crate::client::process::Pipes;
use crate::protocol::{
    Fault, FileAction, Listed, Matched, PIECE_BYTES, Request, SandboxAction, Scope, Start, Stat, Verdict,
};

const SEALED: &str = "Commands run in a container with no network, and cannot change git's hooks or config.";

pub(super) struct RemoteBackend {
    pub session: Arc<RemoteSession>,
    pub shared: Arc<Shared>,
    pub is_confined: bool,
}

impl RemoteBackend {
    fn verdict(&self, path: &str, access: Access, patience: Patience) -> Result<Verdict, Fault> {
        let full = if path.starts_with('~') { path.into() } else { self.workspace().join(path) };
        let look_up = || self.session.wait_until(FileAction::Lookup(path.into(), access), patience, &|| false);
        let [read, write] = self.session.inbox.cache.verdicts(&full, look_up)?;
        Ok(if access == Access::Read { read } else { write })
    }

    fn write_if(&self, real: &Path, old: Option<Option<&[u8]>>, data: &[u8]) -> Result<()> {
        let (is_checked, old) = (old.is_some(), old.flatten().map(|old| blake3::hash(old).into()));
        let action = FileAction::Write { real: real.into(), is_checked, old, data: data.to_vec().into() };
        self.session.inbox.has_acted.store(true, std::sync::atomic::Ordering::Relaxed);
        let write = || match self.session.wait(action) {
            Err(Fault::Unreachable(cause)) => {
                Err(Fault::Failed(format!("{cause}. The file is either unchanged or whole")))
            }
            other => other,
        };
        Ok(self.session.inbox.cache.writing(real, data, write)?)
    }

    fn look_at<T: DeserializeOwned>(
        &self,
        selection: &Selection,
        action: impl FnOnce(Scope) -> FileAction,
    ) -> Result<T> {
        let (root, glob, limit) = (selection.root.clone(), selection.glob().map(Into::into), selection.limit as u32);
        let action = action(Scope { root, glob, limit, is_masked: selection.secrets.is_masking() });
        Ok(self.session.wait_until(action, Patience::ThroughDrops, &|| selection.is_dropped())?)
    }

    fn is_off(&self) -> bool {
        self.session.inbox.home.policy.mode() == Mode::Off
    }
}

#[deny(clippy::missing_trait_methods)]
#[async_trait]
impl Backend for RemoteBackend {
    fn workspace(&self) -> &Path {
        &self.session.opened.workspace
    }

    fn temp_dir(&self) -> &Path {
        &self.session.opened.temp_dirs[usize::from(self.is_off())]
    }

    fn is_temporary(&self, real: &Path) -> bool {
        real.starts_with(self.temp_dir()) || (self.is_off() && real.starts_with("/tmp"))
    }

    fn resolve(&self, path: &str) -> io::Result<PathBuf> {
        Ok(self.session.wait(FileAction::Resolve(path.into()))?)
    }

    fn admit(&self, path: &str, access: Access) -> Result<PathBuf> {
        self.shared
            .admit(path, access)
            .unwrap_or_else(|| Ok(self.verdict(path, access, Patience::ThroughDrops)?.admitted?))
    }

    /// Only the other machine knows which paths are links to one file, so all changes take turns.
    fn identity(&self, _path: &str) -> Option<String> {
        Some(String::new())
    }

    fn stat(&self, real: &Path) -> Result<Metadata> {
        if let Some(local) = self.shared.backend_for(real) {
            return local.stat(real);
        }
        let known = self.session.inbox.cache.file(real).map(|file| file.stat);
        Ok(known.unwrap_or_else(|| self.session.wait::<Stat>(FileAction::Stat(real.into())))?.0)
    }

    fn open(&self, real: &Path) -> Result<Box<dyn Read + Send>> {
        if let Some(local) = self.shared.backend_for(real) {
            return local.open(real);
        }
        let mut file = RemoteFile { session: self.session.clone(), real: real.into(), piece: Bytes::new(), next: None };
        let known = self.session.inbox.cache.file(real).map(|file| file.first_piece);
        let first = known.unwrap_or_else(|| file.fetch(0))?;
        file.go_on_with(first, 0);
        Ok(Box::new(file))
    }

    fn write(&self, real: &Path, data: &[u8]) -> Result<()> {
        self.write_if(real, None, data)
    }

    fn replace(&self, real: &Path, old: Option<&[u8]>, data: &[u8]) -> Result<()> {
        self.write_if(real, Some(old), data)
    }

    fn alter(&self, real: &Path, alteration: &Alteration) -> Result<()> {
        let altered = self.session.wait(FileAction::Alter(real.into(), alteration.clone()));
        self.session.inbox.note_change();
        Ok(altered?)
    }

    fn create_temp(&self, suffix: &str) -> Result<(PathBuf, Box<dyn Write + Send>)> {
        let real: PathBuf = self.session.wait(FileAction::CreateTemp(suffix.into()))?;
        Ok((real.clone(), Box::new(TempFile { session: self.session.clone(), real, unconfirmed: 0 })))
    }

    fn read_dir(&self, real: &Path) -> Result<Vec<Entry>> {
        if let Some(local) = self.shared.backend_for(real) {
            return local.read_dir(real);
        }
        Ok(self.session.wait::<Vec<Listed>>(FileAction::ReadDir(real.into()))?.into_iter().map(|it| it.0).collect())
    }

    fn walk(&self, selection: &Selection) -> Result<Listing> {
        if let Some(local) = self.shared.backend_for(&selection.root) {
            return local.walk(selection);
        }
        let (entries, truncated): (Vec<Listed>, _) = self.look_at(selection, FileAction::Walk)?;
        Ok(Listing { entries: entries.into_iter().map(|it| it.0).collect(), truncated })
    }

    fn search(&self, selection: &Selection, pattern: &Pattern) -> Result<Matches> {
        if let Some(local) = self.shared.backend_for(&selection.root) {
            return local.search(selection, pattern);
        }
        let (lines, truncated): (Vec<Matched>, _) =
            self.look_at(selection, |it| FileAction::Search(it, pattern.clone()))?;
        Ok(Matches { lines: lines.into_iter().map(|it| it.0).collect(), truncated })
    }

    async fn spawn(&self, mut command: Command) -> io::Result<Process> {
        self.shared.spell_out_home(&mut command);
        let skills = self.shared.skills_in(&command);
        if !skills.is_empty() {
            let (shared, session) = (self.shared.clone(), self.session.clone());
            let copying = move || shared.copy_for(&mut command, skills, &session).map(|()| command);
            command = RUNTIME.spawn_blocking(copying).await?.map_err(io::Error::other)?;
        }
        let pipes = Pipes { has_stdin: command.pipe_stdin, has_stderr: !command.merge_stderr };
        let start = if self.is_confined { Start::Confined(command) } else { Start::Unconfined(command) };
        Ok(self.session.start(start, pipes).await?)
    }

    fn confinement(&self) -> Option<String> {
        if self.session.setup.is_sealed { Some(SEALED.into()) } else { self.session.inbox.home.policy.confinement() }
    }

    fn is_network_closed(&self) -> bool {
        self.session.setup.is_sealed || self.session.inbox.home.policy.network() != Network::On
    }
}

#[async_trait]
impl Permissions for RemoteBackend {
    fn lacking(&self, path: &str, access: Access) -> Option<Permission> {
        let is_remote = self.shared.admit(path, access).is_none();
        is_remote.then(|| self.verdict(path, access, Patience::WhileConnected))?.ok()?.lacking
    }

    fn to_write(&self, path: &str) -> Result<Permission> {
        Ok(self.session.wait(SandboxAction::ToWrite(path.into()))?)
    }

    async fn request(&self, request: SandboxRequest) -> Result<Lease, Denial> {
        let ((connection, id), inbox) = (self.session.current(), self.session.inbox.clone());
        let (number, ending) = (connection.next_id(), connection.clone());
        let lease = Lease(Some(Box::new(move || {
            ending.notify(Request::In(id, SandboxAction::EndLease(number).into()));
            inbox.cache.clear();
        })));
        let answer = connection.call(Request::In(id, SandboxAction::Request(number, request).into())).await;
        answer.unwrap_or(Err(Denial::NoUser)).map(|()| lease)
    }

    fn make_granted_folder(&self, permission: &Permission) {
        self.session.notify(SandboxAction::MakeGrantedFolder(permission.clone()));
    }
}

/// A file that is fetched piece by piece, as far as it is read.
struct RemoteFile {
    session: Arc<RemoteSession>,
    real: PathBuf,
    piece: Bytes,
    /// Where the next piece begins, if there may be one.
    next: Option<u64>,
}

impl RemoteFile {
    fn fetch(&self, offset: u64) -> Result<Bytes, Fault> {
        Ok(self.session.wait::<ByteBuf>(FileAction::Read(self.real.clone(), offset))?.into_vec().into())
    }

    fn go_on_with(&mut self, piece: Bytes, offset: u64) {
        (self.next, self.piece) = ((piece.len() == PIECE_BYTES).then_some(offset + PIECE_BYTES as u64), piece);
    }
}

impl Read for RemoteFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(offset) = self.next.filter(|_| self.piece.is_empty()) {
            let piece = self.fetch(offset)?;
            self.go_on_with(piece, offset);
        }
        (&mut self.piece).reader().read(buffer)
    }
}

/// A file for a command's long output. A wait for each chunk would slow the command down to one for each round trip.
struct TempFile {
    session: Arc<RemoteSession>,
    real: PathBuf,
    unconfirmed: usize,
}

impl Write for TempFile {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        let action = FileAction::AppendToTemp(self.real.clone(), data.to_vec().into());
        self.unconfirmed += data.len();
        if self.unconfirmed < PIECE_BYTES {
            self.session.notify(action);
        } else {
            self.unconfirmed = 0;
            self.session.wait::<()>(action)?;
        }
        self.session.inbox.cache.clear();
        Ok(data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

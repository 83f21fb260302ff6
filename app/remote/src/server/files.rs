//! Carries out the calls on files.

use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use pinion_machine::Machine;
use pinion_runtime::backend::{self, Access, Alteration, Backend, Permissions, Selection, require_unchanged};
use pinion_types::{Masker, NoSecrets};
use serde_bytes::ByteBuf;
use tokio_util::sync::CancellationToken;

use super::session::Session;
use super::uplink::{Outcome, reply};
use crate::protocol::{Fault, File, FileAction, Listed, Lookup, Matched, PIECE_BYTES, Scope, Stat, Verdict};

impl Session {
    /// It blocks.
    pub(super) fn on_file(&self, action: FileAction, cancelled: CancellationToken) -> Outcome {
        let backend = &self.backend;
        let selection = |Scope { root, glob, limit, is_masked }| {
            let secrets: Arc<dyn Masker> = if is_masked { Arc::new(self.secrets.clone()) } else { Arc::new(NoSecrets) };
            Selection::new(root, (glob.as_deref(), limit), secrets, cancelled)
        };
        let outcome = match action {
            FileAction::Lookup(path, access) => reply(&self.look_up(&path, access)),
            FileAction::Resolve(path) => reply(&backend.resolve(&path)?),
            FileAction::Stat(real) => reply(&Stat(backend.stat(&real)?)),
            FileAction::Read(real, offset) => reply(&self.read_piece(&real, offset)?),
            FileAction::Write { real, is_checked, old, data } => {
                let check = |now: Option<&std::fs::File>| {
                    let now = now.map(|file| blake3::Hasher::new().update_reader(file).map(|it| it.finalize()));
                    let now = now.transpose()?;
                    require_unchanged(now.as_ref().map(|hash| &hash.as_bytes()[..]), old.as_ref().map(|old| &old[..]))
                };
                let place = self.policy.writable_real(&real).map_err(backend::Error::from)?;
                if is_checked { place.write_if(&check, &data) } else { place.write(&data) }?;
                reply(&Stat(backend.stat(&real)?))
            }
            FileAction::Alter(real, alteration) => reply(&backend.alter(&real, &alteration)?),
            FileAction::CreateTemp(suffix) => reply(&backend.create_temp(&suffix)?.0),
            FileAction::AppendToTemp(real, data) => reply(&backend.alter(&real, &Alteration::Append(data.into_vec()))?),
            FileAction::Upload(folder, files) => {
                for (name, is_executable, data) in files {
                    let real = folder.join(name);
                    backend.write(&real, &data)?;
                    let mode = PermissionsExt::from_mode(if is_executable { 0o700 } else { 0o600 });
                    self.open_file(&real)?.set_permissions(mode)?;
                }
                reply(&())
            }
            FileAction::ReadDir(real) => reply(&Vec::from_iter(backend.read_dir(&real)?.into_iter().map(Listed))),
            FileAction::Walk(scope) => {
                let listing = backend.walk(&selection(scope)?)?;
                reply(&(Vec::from_iter(listing.entries.into_iter().map(Listed)), listing.truncated))
            }
            FileAction::Search(scope, pattern) => {
                let matches = backend.search(&selection(scope)?, &pattern)?;
                reply(&(Vec::from_iter(matches.lines.into_iter().map(Matched)), matches.truncated))
            }
            FileAction::ReadNamed(path) => {
                let (path, bytes) = self.machine.read_named(&path)?;
                self.secrets.notice(&path);
                reply(&(path, ByteBuf::from(bytes)))
            }
            FileAction::Paths => reply(&self.machine.paths()),
            FileAction::PathsStartingWith(typed) => reply(&self.machine.paths_starting_with(&typed)),
        };
        self.share_secrets();
        outcome
    }

    fn look_up(&self, path: &str, access: Access) -> Lookup {
        let [read, write] = [Access::Read, Access::Write].map(|access| {
            let admitted = self.backend.admit(path, access).map_err(Fault::from);
            Verdict { lacking: admitted.as_ref().err().and_then(|_| self.policy.lacking(path, access)), admitted }
        });
        let real = if access == Access::Read { &read } else { &write }.admitted.clone().ok();
        let file = real.map(|real| {
            let stat = self.backend.stat(&real).map(Stat).map_err(Fault::from);
            File { stat, first_piece: self.read_piece(&real, 0), real }
        });
        Lookup { read, write, file }
    }

    fn open_file(&self, real: &Path) -> Result<std::fs::File, Fault> {
        Ok(self.policy.open_real(real).map_err(backend::Error::from)?)
    }

    fn read_piece(&self, real: &Path, offset: u64) -> Result<ByteBuf, Fault> {
        let (mut file, mut piece) = (self.open_file(real)?, Vec::new());
        file.seek(SeekFrom::Start(offset))?;
        file.take(PIECE_BYTES as u64).read_to_end(&mut piece)?;
        self.secrets.scan_file(real);
        self.secrets.rescan(false);
        Ok(piece.into())
    }
}

//! Keeps what a lookup has told for a moment, so that the steps of one call and its hooks share a round trip.
//!
//! Whatever this session does on the other machine clears it. What another program does shows a moment later. No write
//! relies on it, since the other side checks the path and the old content again.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use bytes::Bytes;

use crate::protocol::{Fault, Lookup, PIECE_BYTES, Stat, Verdict};

/// This is less than any model takes for a turn.
const LIFETIME: Duration = Duration::from_millis(250);

/// The verdicts on reading and on writing a path.
pub(super) type Verdicts = [Verdict; 2];

#[derive(Clone)]
pub(super) struct CachedFile {
    pub stat: Result<Stat, Fault>,
    pub first_piece: Result<Bytes, Fault>,
}

#[derive(Default)]
pub(super) struct Cache(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    /// Counts the changes, so that a reply from before one is not kept.
    generation: u64,
    verdicts: HashMap<PathBuf, (Instant, Verdicts)>,
    files: HashMap<PathBuf, (Instant, CachedFile)>,
}

fn fresh<T: Clone>(entries: &mut HashMap<PathBuf, (Instant, T)>, path: &Path) -> Option<T> {
    entries.retain(|_, (time, _)| time.elapsed() < LIFETIME);
    entries.get(path).map(|(_, value)| value.clone())
}

impl Cache {
    pub fn clear(&self) {
        let mut entries = self.0.lock().unwrap();
        *entries = Entries { generation: entries.generation + 1, ..Entries::default() };
    }

    pub fn file(&self, real: &Path) -> Option<CachedFile> {
        fresh(&mut self.0.lock().unwrap().files, real)
    }

    /// The verdicts on a full path, from `look_up` if they are not known.
    pub fn verdicts(&self, path: &Path, look_up: impl FnOnce() -> Result<Lookup, Fault>) -> Result<Verdicts, Fault> {
        // `a/` is not to be written where `a` is, but the two are equal as paths.
        let is_kept = !path.as_os_str().as_encoded_bytes().ends_with(b"/") && !path.to_string_lossy().ends_with("/.");
        let mut entries = self.0.lock().unwrap();
        if let Some(known) = fresh(&mut entries.verdicts, path).filter(|_| is_kept) {
            return Ok(known);
        }
        let generation = entries.generation;
        drop(entries);
        let Lookup { read, write, file } = look_up()?;
        let (verdicts, now, mut entries) = ([read, write], Instant::now(), self.0.lock().unwrap());
        if entries.generation == generation {
            // A refusal is not kept, since the user may be allowing the path right now.
            if is_kept && verdicts.iter().all(|verdict| verdict.admitted.is_ok()) {
                entries.verdicts.insert(path.into(), (now, verdicts.clone()));
            }
            entries.files.extend(file.map(|file| {
                let first_piece = file.first_piece.map(|piece| piece.into_vec().into());
                (file.real, (now, CachedFile { stat: file.stat, first_piece }))
            }));
        }
        Ok(verdicts)
    }

    /// Runs a write, and keeps what the file holds after it.
    pub fn writing(&self, real: &Path, data: &[u8], write: impl FnOnce() -> Result<Stat, Fault>) -> Result<(), Fault> {
        let mut entries = self.0.lock().unwrap();
        let leads_there =
            |verdicts: &Verdicts| verdicts.iter().all(|it| it.admitted.as_ref().is_ok_and(|path| path == real));
        let names: Vec<_> = entries.verdicts.extract_if(|_, (_, verdicts)| leads_there(verdicts)).collect();
        drop(entries);
        let written = write();
        let (now, mut entries) = (Instant::now(), self.0.lock().unwrap());
        entries.generation += 1;
        // The write may have made folders, and the file may have other names.
        entries.files.clear();
        let first_piece = Ok(Bytes::copy_from_slice(&data[..data.len().min(PIECE_BYTES)]));
        entries.files.insert(real.into(), (now, CachedFile { stat: Ok(written?), first_piece }));
        for (name, (_, verdicts)) in names {
            entries.verdicts.extend([name, real.into()].map(|name| (name, (now, verdicts.clone()))));
        }
        Ok(())
    }
}

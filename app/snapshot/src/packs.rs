//! Files that hold many small objects each, because making a file costs far more than filling it.
//!
//! A pack is its objects, then a table of them in order of hash, then the count as eight bytes. A row of the table is
//! the hash, the offset and the length. A pack is named by the hash of its table, and is never changed.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, RwLock, RwLockReadGuard};

use tempfile::NamedTempFile;

use crate::disk::{place, sync_all, temporary_in, with_extension};
use crate::id::Digest;

const EXTENSION: &str = "pack";
const ROW_BYTES: usize = 48;
const WRITE_BYTES: usize = 1 << 20;

/// The packs in one folder.
pub(crate) struct Packs {
    folder: PathBuf,
    /// The tables are read at the first use.
    tables: RwLock<Option<Vec<Table>>>,
}

impl Packs {
    pub(crate) fn new(folder: PathBuf) -> Packs {
        Packs { folder, tables: RwLock::default() }
    }

    /// An intact copy of an object, and the pack that has it.
    pub(crate) fn find(&self, digest: Digest) -> io::Result<Option<(Vec<u8>, PathBuf)>> {
        for table in self.tables()?.iter().flatten() {
            let Ok(at) = table.rows().binary_search_by(|row| row[..32].cmp(digest.as_bytes())) else { continue };
            if let Some(content) = table.read(&File::open(&table.path)?, &table.rows()[at])? {
                return Ok(Some((content, table.path.clone())));
            }
        }
        Ok(None)
    }

    fn tables(&self) -> io::Result<RwLockReadGuard<'_, Option<Vec<Table>>>> {
        if self.tables.read().unwrap().is_none() {
            self.refresh()?;
        }
        Ok(self.tables.read().unwrap())
    }

    /// Reads the tables of the packs that have been added since the last call.
    pub(crate) fn refresh(&self) -> io::Result<()> {
        let mut tables = self.tables.write().unwrap();
        let tables = tables.get_or_insert_default();
        for path in with_extension(&self.folder, EXTENSION) {
            if !tables.iter().any(|table| table.path.as_os_str() == path.as_os_str()) {
                tables.extend(Table::of(path)?);
            }
        }
        Ok(())
    }

    pub(crate) fn writer(&self) -> io::Result<Writer<'_>> {
        Ok(Writer { packs: self, file: temporary_in(&self.folder)?, state: Mutex::default() })
    }

    /// Rewrites the packs of which a quarter is other objects, and removes those that have nothing else. Nobody else
    /// may be using the store.
    pub(crate) fn retain(&self, live: &HashSet<Digest>) -> io::Result<()> {
        let mut sparse = Vec::new();
        for path in with_extension(&self.folder, EXTENSION) {
            let bytes = |table: &Table| {
                let rows = table.rows().iter().map(fields).filter(|(digest, ..)| live.contains(digest));
                rows.fold(0u64, |sum, (.., len)| sum.saturating_add(len).saturating_add(1))
            };
            // Removing comes first, as it makes room for the rewriting.
            match Table::of(path.clone())?.map(|table| (bytes(&table), table)) {
                None | Some((0, _)) => fs::remove_file(path)?,
                Some((bytes, table)) if bytes < table.data_bytes - table.data_bytes / 4 => sparse.push(table),
                Some(_) => {}
            }
        }
        if sparse.is_empty() {
            return Ok(());
        }
        let writer = self.writer()?;
        for table in &sparse {
            let file = File::open(&table.path)?;
            let mut rows: Vec<_> = table.rows().iter().filter(|row| live.contains(&fields(row).0)).collect();
            rows.sort_unstable_by_key(|row| fields(row).1);
            for row in rows {
                table.read(&file, row)?.map_or(Ok(()), |content| writer.add(fields(row).0, &content))?;
            }
        }
        let merged = writer.finish()?;
        sync_all(&Vec::from_iter([self.folder.clone()].into_iter().chain(merged.clone())))?;
        sparse
            .into_iter()
            .map(|table| table.path)
            .filter(|path| Some(path) != merged.as_ref())
            .try_for_each(fs::remove_file)
    }
}

struct Table {
    path: PathBuf,
    bytes: Vec<u8>,
    data_bytes: u64,
}

impl Table {
    /// It returns `None` for a pack that a power cut has left short.
    fn of(path: PathBuf) -> io::Result<Option<Table>> {
        let (file, mut count) = (File::open(&path)?, [0; 8]);
        let Some(end) = file.metadata()?.len().checked_sub(8) else { return Ok(None) };
        file.read_exact_at(&mut count, end)?;
        let table_bytes = u64::from_le_bytes(count).saturating_mul(ROW_BYTES as u64);
        let Some(data_bytes) = end.checked_sub(table_bytes) else { return Ok(None) };
        let mut bytes = vec![0; table_bytes as usize];
        file.read_exact_at(&mut bytes, data_bytes)?;
        Ok(Some(Table { path, bytes, data_bytes }))
    }

    fn rows(&self) -> &[[u8; ROW_BYTES]] {
        self.bytes.as_chunks().0
    }

    /// A row's object, or `None` if it is damaged.
    fn read(&self, file: &File, row: &[u8; ROW_BYTES]) -> io::Result<Option<Vec<u8>>> {
        let (digest, offset, len) = fields(row);
        if offset.saturating_add(len) > self.data_bytes {
            return Ok(None);
        }
        let mut content = vec![0; len as usize];
        match file.read_exact_at(&mut content, offset) {
            Err(error) if error.kind() != ErrorKind::UnexpectedEof => Err(error),
            _ => Ok((digest == blake3::hash(&content).into()).then_some(content)),
        }
    }
}

/// A row's hash, offset and length.
fn fields(row: &[u8; ROW_BYTES]) -> (Digest, u64, u64) {
    let (words, _) = row.as_chunks::<8>();
    let hash = blake3::Hash::from_bytes(*row.first_chunk().expect("a row begins with a hash"));
    (hash.into(), u64::from_le_bytes(words[4]), u64::from_le_bytes(words[5]))
}

/// A pack that any number of threads are filling. It must be dropped after an error.
pub(crate) struct Writer<'a> {
    packs: &'a Packs,
    file: NamedTempFile,
    state: Mutex<Filling>,
}

#[derive(Default)]
struct Filling {
    places: HashMap<Digest, [u64; 2]>,
    /// The bytes that are yet to be written at `offset`.
    buffer: Vec<u8>,
    offset: u64,
}

impl Writer<'_> {
    pub(crate) fn add(&self, digest: Digest, content: &[u8]) -> io::Result<()> {
        let mut state = self.state.lock().unwrap();
        let place = [state.offset + state.buffer.len() as u64, content.len() as u64];
        let Entry::Vacant(vacant) = state.places.entry(digest) else { return Ok(()) };
        vacant.insert(place);
        state.buffer.extend_from_slice(content);
        if state.buffer.len() < WRITE_BYTES {
            return Ok(());
        }
        let (full, offset) = (std::mem::replace(&mut state.buffer, Vec::with_capacity(2 * WRITE_BYTES)), state.offset);
        state.offset += full.len() as u64;
        drop(state);
        self.file.as_file().write_all_at(&full, offset)?;
        // This makes the disk start on these bytes now, so that the sync has little left to wait for.
        #[cfg(target_os = "linux")]
        let _ =
            rustix::fs::fadvise(&self.file, offset, (full.len() as u64).try_into().ok(), rustix::fs::Advice::DontNeed);
        Ok(())
    }

    /// Names the pack, unless it is empty. The caller has yet to sync it.
    pub(crate) fn finish(self) -> io::Result<Option<PathBuf>> {
        let Filling { places, mut buffer, offset } = self.state.into_inner().unwrap();
        if places.is_empty() {
            return Ok(None);
        }
        let (mut rows, table_at) = (Vec::from_iter(places), buffer.len());
        rows.sort_unstable_by_key(|(digest, _)| *digest);
        for (digest, place) in &rows {
            buffer.extend_from_slice(digest.as_bytes());
            buffer.extend_from_slice(place.map(u64::to_le_bytes).as_flattened());
        }
        let name = Path::new(blake3::hash(&buffer[table_at..]).to_hex().as_str()).with_extension(EXTENSION);
        buffer.extend((rows.len() as u64).to_le_bytes());
        self.file.as_file().write_all_at(&buffer, offset)?;
        let path = self.packs.folder.join(name);
        place(self.file.into_temp_path(), &path)?;
        // It may have replaced a pack whose table was damaged.
        *self.packs.tables.write().unwrap() = None;
        Ok(Some(path))
    }
}

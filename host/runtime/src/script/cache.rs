//! What a script's instances keep for the next, such as compiled modules. No other script can read or write it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::cache::remove_unused;

const MAX_ITEM_BYTES: usize = 64 << 20;
const MAX_KEPT_BYTES: usize = 512 << 20;
const BLOCK_BYTES: usize = 4096;

pub(crate) struct Cache {
    pub folder: Option<PathBuf>,
    pub kept_bytes: AtomicUsize,
}

impl Cache {
    fn file(&self, code: blake3::Hash, key: &str) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(&blake3::keyed_hash(code.as_bytes(), key.as_bytes()).to_hex()[..32]))
    }

    /// A file begins with the hash of the rest, since a power cut can leave half of one.
    pub fn recall(&self, code: blake3::Hash, key: &str) -> Option<Vec<u8>> {
        let bytes = fs::read(self.file(code, key)?).ok()?;
        let (hash, data) = bytes.split_first_chunk()?;
        (blake3::hash(data) == *hash).then(|| data.into())
    }

    /// A cache that cannot be written costs only time.
    pub fn keep(&self, code: blake3::Hash, key: &str, data: &[u8]) {
        let before = self.kept_bytes.fetch_add(data.len().max(BLOCK_BYTES), Ordering::Relaxed);
        let Some(file) = self.file(code, key).filter(|_| data.len() <= MAX_ITEM_BYTES && before < MAX_KEPT_BYTES)
        else {
            return;
        };
        _ = pinion_files::replace_private(&file, &[blake3::hash(data).as_bytes(), data].concat());
        if before == 0 {
            let scripts = file.ancestors().nth(2).into_iter().flat_map(Path::read_dir).flatten().flatten();
            scripts.for_each(|script| _ = remove_unused(&script.path()).and_then(|()| fs::remove_dir(script.path())));
        }
    }
}

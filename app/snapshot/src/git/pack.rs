//! Reads blobs from one of git's packs. See gitformat-pack(5).

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex};

use flate2::bufread::ZlibDecoder;

use super::pack_index::{Checksum, PackIndex};
use super::{delta, peek};
use crate::id::BlobId;

/// Git makes no delta of a larger object, and no longer chain of them.
pub(crate) const MAX_OBJECT_BYTES: u64 = 512 << 20;
const MAX_CHAIN: usize = 4096;
/// This bounds the work on one blob, whatever its chain.
const MAX_CHAIN_BYTES: u64 = 8 << 30;
const MAX_CACHED_BYTES: usize = 64 << 20;
/// An entry's header and the code tables that follow it fit in this.
const HEAD_BYTES: usize = 512;

pub(crate) struct Pack {
    pub(crate) file: File,
    pub(crate) index: PackIndex,
    bases: Mutex<Bases>,
}

/// The objects that were last made, by offset. Many deltas share one chain.
#[derive(Default)]
struct Bases {
    objects: HashMap<u64, Arc<Vec<u8>>>,
    bytes: usize,
}

struct Entry {
    /// The offset of the object that this is a delta of.
    base: Option<u64>,
    /// The size of the blob or the delta, once it is inflated.
    size: u64,
    data_at: u64,
}

impl Pack {
    pub(crate) fn new(file: File, index: PackIndex) -> Pack {
        Pack { file, index, bases: Mutex::default() }
    }

    /// The sizes of the blobs at these offsets. Ascending offsets share their reads.
    pub(crate) fn sizes(&self, offsets: impl Iterator<Item = u64>) -> impl Iterator<Item = Option<u64>> {
        let (mut window, mut held) = (vec![0; 16 * HEAD_BYTES], 0..0);
        offsets.map(move |offset| {
            if offset < held.start || offset.checked_add(HEAD_BYTES as u64)? > held.end {
                held = 0..0;
                held = offset..offset + self.file.read_at(&mut window, offset).ok()? as u64;
            }
            let mut head = &window[(offset - held.start) as usize..(held.end - held.start) as usize];
            match self.take_entry(&mut head, offset)? {
                Entry { base: None, size, .. } => Some(size),
                _ => delta::take_sizes(&mut peek::peek(head, &mut [0; 10])?).map(|(_, size)| size),
            }
        })
    }

    /// A blob's content, if the pack has it and it has the hash that names it.
    pub(crate) fn blob(&self, id: BlobId) -> Option<Arc<Vec<u8>>> {
        let (mut offset, mut deltas) = (self.index.offset_of(id)?, Vec::new());
        let mut object = loop {
            if let Some(known) = self.bases.lock().unwrap().objects.get(&offset) {
                break known.clone();
            }
            let mut head = [0; 32];
            let length = self.file.read_at(&mut head, offset).ok()?;
            let entry = self.take_entry(&mut &head[..length], offset).filter(|_| deltas.len() < MAX_CHAIN)?;
            let Some(base) = entry.base else { break self.remember(offset, self.inflate(&entry)?) };
            deltas.push((offset, entry));
            offset = base;
        };
        let mut allowance = MAX_CHAIN_BYTES;
        for (offset, entry) in deltas.into_iter().rev() {
            object = self.remember(offset, delta::apply(&object, &self.inflate(&entry)?, MAX_OBJECT_BYTES)?);
            allowance = allowance.checked_sub(entry.size + object.len() as u64)?;
        }
        (BlobId::of(&object[..], object.len() as u64).ok()? == id).then_some(object)
    }

    /// Takes the header of the entry at `offset` off the front of `head`. Commits, trees and tags give `None`.
    fn take_entry(&self, head: &mut &[u8], offset: u64) -> Option<Entry> {
        let (length, first) = (head.len(), *head.split_off_first()?);
        let size = u64::from(first & 0xf) | if first < 0x80 { 0 } else { delta::take_size(head)? << 4 };
        let base = match first >> 4 & 7 {
            3 => None,
            6 => Some(offset.checked_sub(take_distance(head)?)?),
            7 => Some(self.index.offset_of(BlobId(*head.split_off(..20)?.first_chunk()?))?),
            _ => return None,
        };
        (size <= MAX_OBJECT_BYTES).then(|| Entry { base, size, data_at: offset + (length - head.len()) as u64 })
    }

    fn inflate(&self, entry: &Entry) -> Option<Vec<u8>> {
        // A stream can go on for ever without yielding a byte.
        let source = ReadFrom(&self.file, entry.data_at).take(2 * entry.size + 1024);
        let mut content = Vec::new();
        ZlibDecoder::new(BufReader::new(source)).take(entry.size).read_to_end(&mut content).ok()?;
        (content.len() as u64 == entry.size).then_some(content)
    }

    fn remember(&self, offset: u64, object: Vec<u8>) -> Arc<Vec<u8>> {
        let (object, mut bases) = (Arc::new(object), self.bases.lock().unwrap());
        if bases.bytes > MAX_CACHED_BYTES {
            *bases = Bases::default();
        }
        bases.bytes += object.len() + 64;
        bases.objects.insert(offset, object.clone());
        object
    }
}

/// The checksum that starts this many bytes before the end of a pack or its index.
pub(crate) fn checksum_in(file: &File, from_end: usize) -> Option<Checksum> {
    let mut checksum = Checksum::default();
    file.read_exact_at(&mut checksum, file.metadata().ok()?.len().checked_sub(from_end as u64)?).ok()?;
    Some(checksum)
}

fn take_distance(head: &mut &[u8]) -> Option<u64> {
    let mut distance = 0;
    for _ in 0..8 {
        let byte = *head.split_off_first()?;
        distance += u64::from(byte & 0x7f);
        if byte < 0x80 {
            return Some(distance);
        }
        distance = (distance + 1) << 7;
    }
    None
}

/// Reads from an offset of its own, so that threads can share the file.
struct ReadFrom<'a>(&'a File, u64);

impl Read for ReadFrom<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read_at(buffer, self.1).inspect(|count| self.1 += *count as u64)
    }
}

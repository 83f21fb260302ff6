//! Reads the entries of git's index, and none of its extensions. See gitformat-index(5).

use std::ops::Range;
use std::path::Path;

use crate::id::BlobId;

/// Version 4 shares prefixes, so a small file can stand for paths of any length.
const MAX_TOTAL_PATH_BYTES: usize = 256 << 20;
const HEADER_BYTES: usize = 12;
const STAT_BYTES: usize = 40;
const SHA1_BYTES: usize = 20;
const SHA256_BYTES: usize = 32;

const ASSUME_UNCHANGED: usize = 0x8000;
/// The further flags are skip-worktree and intent-to-add.
const EXTENDED: usize = 0x4000;
const STAGE: usize = 0x3000;
const LENGTH: usize = 0xfff;

pub(crate) struct Index {
    bytes: Vec<u8>,
    paths: Vec<u8>,
    /// Each entry's place in `paths`, and its offset in `bytes` if it may vouch for a file.
    entries: Vec<(Range<u32>, Option<u32>)>,
}

/// What git saw of a file when it hashed it. Times are seconds and nanoseconds, and each number is cut to 32 bits.
#[derive(PartialEq)]
pub(crate) struct Seen {
    pub(crate) changed: [u32; 2],
    pub(crate) modified: [u32; 2],
    pub(crate) inode: u32,
    pub(crate) size: u32,
}

impl Index {
    pub(crate) fn parse(bytes: Vec<u8>) -> Option<Index> {
        // The index does not say whether its hashes are SHA-1 or SHA-256.
        let index = Index::entries_of(&bytes, SHA1_BYTES).or_else(|| Index::entries_of(&bytes, SHA256_BYTES))?;
        Some(Index { bytes, ..index })
    }

    fn entries_of(bytes: &[u8], hash_bytes: usize) -> Option<Index> {
        let (version, count) = (number(bytes, 4)?, number(bytes, 8)?);
        if !bytes.starts_with(b"DIRC") || !(2..=4).contains(&version) {
            return None;
        }
        let (mut paths, mut entries) = (Vec::new(), Vec::new());
        let (mut offset, mut length) = (HEADER_BYTES, 0usize);
        for _ in 0..count {
            let (entry, flags_at) = (bytes.get(offset..)?, STAT_BYTES + hash_bytes);
            let flags = usize::from(u16::from_be_bytes(*entry.get(flags_at..)?.first_chunk()?));
            let fixed = flags_at + if flags & EXTENDED == 0 { 2 } else { 4 };
            // Version 4 begins a path with the number of bytes to drop from the end of the one before.
            let (dropped, rest) = match entry.get(fixed..)? {
                rest if version != 4 => (length, rest),
                [low @ ..0x80, rest @ ..] => (usize::from(*low), rest),
                [high, low @ ..0x80, rest @ ..] => ((usize::from(high & 0x7f) + 1) * 0x80 + usize::from(*low), rest),
                _ => return None,
            };
            let (start, added) = (paths.len(), rest.iter().position(|byte| *byte == 0)?);
            paths.extend_from_within(start - length..start - length + length.checked_sub(dropped)?);
            paths.extend_from_slice(&rest[..added]);
            length = paths.len() - start;
            if length != flags & LENGTH || length == LENGTH || paths.len() > MAX_TOTAL_PATH_BYTES {
                return None;
            }
            let is_file = number(entry, 24)? >> 12 == 0o10;
            let may_vouch = is_file && hash_bytes == SHA1_BYTES && flags & (ASSUME_UNCHANGED | EXTENDED | STAGE) == 0;
            entries.push((start as u32..paths.len() as u32, u32::try_from(offset).ok().filter(|_| may_vouch)));
            let size = entry.len() - rest.len() + added + 1;
            offset += if version == 4 { size } else { size.next_multiple_of(8) };
        }
        // With the wrong hash length, zeros can pass for an entry without a path.
        (length > 0).then_some(Index { bytes: Vec::new(), paths, entries })
    }

    /// Whether the index has this relative path, or one below it.
    pub(crate) fn has(&self, path: &Path) -> bool {
        let itself = path.as_os_str().as_encoded_bytes();
        let below = [itself, b"/"].concat();
        self.first_from(itself).is_some_and(|(path, _)| path == itself)
            || self.first_from(&below).is_some_and(|(path, _)| path.starts_with(&below))
    }

    /// The blob that git made of the regular file at a relative path, unless a flag says that git does not watch it.
    pub(crate) fn blob(&self, path: &[u8]) -> Option<(BlobId, Seen)> {
        let (_, offset) = self.first_from(path).filter(|(found, _)| *found == path)?;
        let entry = &self.bytes[offset? as usize..];
        let at = |offset| number(entry, offset);
        let seen = Seen { changed: [at(0)?, at(4)?], modified: [at(8)?, at(12)?], inode: at(20)?, size: at(36)? };
        Some((BlobId(*entry[STAT_BYTES..].first_chunk()?), seen))
    }

    fn first_from(&self, start: &[u8]) -> Option<(&[u8], Option<u32>)> {
        let path = |range: &Range<u32>| &self.paths[range.start as usize..range.end as usize];
        let at = self.entries.partition_point(|(range, _)| path(range) < start);
        self.entries.get(at).map(|(range, offset)| (path(range), *offset))
    }
}

fn number(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_be_bytes(*bytes.get(offset..)?.first_chunk()?))
}

#[cfg(test)]
mod tests;

//! Reads which paths git tracks from its index, which any command can write.
//!
//! gix-index recurses without a limit in some extensions, and expands the shared prefixes of version 4 without one. A
//! stack overflow or a failed allocation cannot be caught. So it gets only the entries, once they are measured.

use std::path::Path;
use std::time::UNIX_EPOCH;

use gix_index::State;
use gix_index::decode::Options;
use gix_index::hash::Kind;

const MAX_TOTAL_PATH_BYTES: usize = 256 << 20;

pub(crate) struct Index(State);

impl Index {
    pub(crate) fn parse(bytes: &[u8]) -> Option<Index> {
        // The index does not say whether its hashes are SHA-1 or SHA-256.
        [Kind::Sha1, Kind::Sha256].into_iter().find_map(|hash| {
            // gix-index expects a checksum after the entries, but does not verify it.
            let entries = bytes.get(..end_of_entries(bytes, hash)? + hash.len_in_bytes())?;
            let options = Options { thread_limit: Some(1), ..Options::default() };
            State::from_bytes(entries, UNIX_EPOCH.into(), hash, options).ok().map(|(state, _)| Index(state))
        })
    }

    /// Whether the index has this relative path, or one below it.
    pub(crate) fn has(&self, path: &Path) -> bool {
        // gix-index's own lookups trust the entries to be in order.
        let (Index(state), itself) = (self, path.as_os_str().as_encoded_bytes());
        let first_from = |start: &[u8]| {
            let at = state.entries().partition_point(|entry| **entry.path(state) < *start);
            state.entries().get(at).map(|entry| entry.path(state))
        };
        let below = [itself, b"/"].concat();
        first_from(itself).is_some_and(|path| path == itself)
            || first_from(&below).is_some_and(|path| path.starts_with(&below))
    }
}

/// The offset at which the extensions begin, or `None` if the paths are malformed or too long. See gitformat-index(5).
fn end_of_entries(bytes: &[u8], hash: Kind) -> Option<usize> {
    const HEADER_BYTES: usize = 12;
    const STAT_BYTES: usize = 40;
    const EXTENDED: usize = 0x4000;
    const LENGTH_MASK: usize = 0xfff;

    let field = |offset: usize| Some(u32::from_be_bytes(*bytes.get(offset..)?.first_chunk()?));
    let (version, count) = (field(4)?, field(8)?);
    let (mut end, mut length, mut total) = (HEADER_BYTES, 0usize, 0);
    for _ in 0..count {
        let (entry, flags_at) = (bytes.get(end..)?, STAT_BYTES + hash.len_in_bytes());
        let flags = usize::from(u16::from_be_bytes(*entry.get(flags_at..)?.first_chunk()?));
        let fixed = flags_at + if flags & EXTENDED == 0 { 2 } else { 4 };
        // Version 4 begins a path with the number of bytes to drop from the end of the one before.
        let (dropped, rest) = match entry.get(fixed..)? {
            rest if version != 4 => (length, rest),
            [low @ ..0x80, rest @ ..] => (usize::from(*low), rest),
            [high, low @ ..0x80, rest @ ..] => ((usize::from(high & 0x7f) + 1) * 0x80 + usize::from(*low), rest),
            _ => return None,
        };
        let added = rest.iter().position(|byte| *byte == 0)?;
        length = length.checked_sub(dropped)? + added;
        total += length;
        if length != flags & LENGTH_MASK || length == LENGTH_MASK || total > MAX_TOTAL_PATH_BYTES {
            return None;
        }
        let size = entry.len() - rest.len() + added + 1;
        end += if version == 4 { size } else { size.next_multiple_of(8) };
    }
    // With the wrong hash length, zeros can pass for an entry without a path.
    (length > 0).then_some(end)
}

#[cfg(test)]
mod tests;

//! The `.idx` file that says where in a pack each object is. Only version 2 with SHA-1 is read.

use sha1::{Digest, Sha1};

use crate::id::BlobId;

const MAGIC: &[u8] = b"\xfftOc\0\0\0\x02";
const IDS_AT: usize = MAGIC.len() + 256 * 4;
const ID_BYTES: usize = 20;
const IS_LARGE: u32 = 1 << 31;

/// The SHA-1 of a pack, which ends the pack and is repeated in its index.
pub(crate) type Checksum = [u8; ID_BYTES];

pub(crate) struct PackIndex {
    bytes: Vec<u8>,
    count: usize,
}

impl PackIndex {
    /// The pack's checksum and the index's own end the file.
    pub(crate) const TRAILER_BYTES: usize = 2 * ID_BYTES;

    pub(crate) fn parse(bytes: Vec<u8>) -> Option<PackIndex> {
        let count = u32::from_be_bytes(*bytes.get(IDS_AT - 4..)?.first_chunk()?) as usize;
        let is_whole = bytes.len() >= IDS_AT + count * (ID_BYTES + 8) + Self::TRAILER_BYTES;
        (bytes.starts_with(MAGIC) && is_whole).then_some(PackIndex { bytes, count })
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn is_intact(&self) -> bool {
        let (content, checksum) = self.bytes.split_at(self.bytes.len() - ID_BYTES);
        Sha1::digest(content)[..] == *checksum
    }

    pub(crate) fn pack_checksum(&self) -> Checksum {
        *self.bytes[self.bytes.len() - Self::TRAILER_BYTES..].first_chunk().expect("parsing found the trailer")
    }

    pub(crate) fn offset_of(&self, BlobId(id): BlobId) -> Option<u64> {
        let number = |offset: usize| Some(u32::from_be_bytes(*self.bytes.get(offset..)?.first_chunk()?));
        let count_up_to = |first: u8| Some(number(MAGIC.len() + usize::from(first) * 4)? as usize);
        let (start, end) = (id[0].checked_sub(1).map_or(Some(0), count_up_to)?, count_up_to(id[0])?);
        let (ids, _) = self.bytes[IDS_AT..IDS_AT + self.count * ID_BYTES].as_chunks::<ID_BYTES>();
        let position = start + ids.get(start..end)?.binary_search(&id).ok()?;
        let offsets_at = IDS_AT + self.count * (ID_BYTES + 4);
        match number(offsets_at + position * 4)? {
            offset @ ..IS_LARGE => Some(offset.into()),
            large => {
                let at = offsets_at + self.count * 4 + (large - IS_LARGE) as usize * 8;
                Some(u64::from_be_bytes(*self.bytes.get(at..)?.first_chunk()?))
            }
        }
    }
}

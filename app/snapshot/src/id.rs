//! The names of objects and snapshots.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// The BLAKE3 hash of an object's content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Digest([u8; 32]);

impl Digest {
    pub(crate) fn parse(hex: impl AsRef<[u8]>) -> Option<Digest> {
        blake3::Hash::from_hex(hex).ok().map(Digest::from)
    }
}

impl From<blake3::Hash> for Digest {
    fn from(hash: blake3::Hash) -> Digest {
        Digest(hash.into())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        blake3::Hash::from(self.0).fmt(f)
    }
}

/// Names a snapshot. As text it is 64 hexadecimal digits, and nothing else deserialises.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SnapshotId {
    pub(crate) root: Digest,
}

impl fmt::Display for SnapshotId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.root.fmt(f)
    }
}

impl Serialize for SnapshotId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for SnapshotId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<SnapshotId, D::Error> {
        let root = Digest::parse(String::deserialize(deserializer)?);
        Ok(SnapshotId { root: root.ok_or_else(|| de::Error::custom("a snapshot id is 64 hexadecimal digits"))? })
    }
}

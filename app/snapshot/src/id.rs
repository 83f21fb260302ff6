//! The names of objects and snapshots.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::io::{self, Read};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sha1::{Digest as _, Sha1};

/// The BLAKE3 hash of an object's content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Digest([u8; 32]);

impl Digest {
    pub(crate) fn parse(hex: impl AsRef<[u8]>) -> Option<Digest> {
        blake3::Hash::from_hex(hex).ok().map(Digest::from)
    }

    pub(crate) fn as_bytes(&self) -> &[u8; 32] {
        &self.0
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

/// Git's name for a content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct BlobId(pub(crate) [u8; 20]);

impl BlobId {
    pub(crate) fn of(mut content: impl Read, size: u64) -> io::Result<BlobId> {
        let mut hasher = Sha1::new_with_prefix(format!("blob {size}\0"));
        io::copy(&mut content, &mut hasher).map(|_| BlobId(hasher.finalize().into()))
    }
}

/// A file's content. Two are equal if their bytes are, wherever those are kept.
#[derive(Clone, Copy, Debug, Eq)]
pub(crate) struct Content {
    pub(crate) digest: Digest,
    /// The blob to read, if the content was not copied.
    pub(crate) blob: Option<BlobId>,
}

impl From<Digest> for Content {
    fn from(digest: Digest) -> Content {
        Content { digest, blob: None }
    }
}

impl PartialEq for Content {
    fn eq(&self, other: &Content) -> bool {
        self.digest == other.digest
    }
}

impl Hash for Content {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.digest.hash(state);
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

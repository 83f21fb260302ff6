//! Saves a workspace's files, and brings them back. It knows nothing of sessions, and runs no git.
//!
//! A snapshot is a tree of content-addressed listings, one per folder, and the main design choice is that a listing
//! also holds each file's size, inode and times. So the last snapshot is the stat cache of the next: there is no index
//! to keep in step, and a snapshot writes only the folders on the way to a change. The cost is one small read per
//! folder, and that two snapshots of equal content can have different ids.
//!
//! A first snapshot neither reads nor copies a file that git has packed. It names the blob, and keeps the pack.
//!
//! A restore never deletes or overwrites what [`Plan::before`] does not hold. To that end a listing also names what
//! it left out, so that "was not saved" is never taken for "was not there".
//!
//! A partial snapshot holds only some paths, and a restore of it looks at no other.

mod adopt;
mod apply;
mod blobs;
mod combine;
mod config;
mod diff;
mod disk;
mod error;
mod git;
mod id;
mod objects;
mod packs;
mod plan;
mod progress;
mod prune;
mod revert;
mod rules;
mod save;
mod scan;
mod snapshots;
mod store;
mod tree;

pub use config::{Config, Limits};
pub use error::Error;
pub use git::commits_since;
pub use id::SnapshotId;
pub use plan::{Action, Change, Contents, Plan, Restore, Skipped};
pub use progress::Progress;
pub use rules::Rules as IgnoreRules;
pub use snapshots::Snapshots;

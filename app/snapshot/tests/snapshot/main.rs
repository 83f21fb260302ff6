//! Snapshots of real folders, through the public API.

mod fixture;
mod from_git;
mod ignoring;
mod limits;
mod packs;
mod partial;
mod properties;
mod restoring;
mod store;
mod unfinished;

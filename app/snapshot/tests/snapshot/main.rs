//! Snapshots of real folders, through the public API.

mod fixture;
mod ignoring;
mod limits;
mod partial;
mod properties;
mod restoring;
mod store;
mod unfinished;

//! Snapshots of real folders, through the public API.

mod fixture;
mod ignoring;
mod limits;
mod properties;
mod restoring;
mod store;

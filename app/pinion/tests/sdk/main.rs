//! The library, on real files and with the real plugins.

mod embedding;
mod examples;
mod kills;
mod lanes;
mod models;
mod rig;
mod secrets;
mod settings;
mod tree;

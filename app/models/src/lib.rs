//! The providers and their models, their credentials, and sending a request to one.
//!
//! A model of the catalog is parsed only when it is wanted. No wire format is known here: adapter plugins speak those.

mod access;
mod catalog;
mod client;
mod discovery;
mod initial;
mod models_file;
mod provider;
mod registry;
mod reported_usage;
mod secret;
mod store;

pub use catalog::{CATALOG_FILE, refresh_catalog};
pub use client::Client;
pub use initial::ModelPreferences;
pub use provider::{NativeProvider, VIRTUAL_API};
pub use registry::{Account, Choice, Registry};
pub use reported_usage::reported_usage;
pub use secret::Secret;

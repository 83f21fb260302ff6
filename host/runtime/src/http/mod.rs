//! The HTTP client, and the endpoints that hold credentials on behalf of plugins.

mod body;
mod client;
mod endpoint;
mod network;
mod scrub;
mod stall;

pub(crate) use body::{Body, Incoming};
pub use client::{HttpClient, is_loopback};
pub use endpoint::{Endpoint, Signer, Tap};
pub(crate) use stall::Stall;

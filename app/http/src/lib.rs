//! A server's sessions over HTTP: the API, the WebSocket and the page.
//!
//! It has no logic for sessions of its own. Each route sends the commands that a terminal would, so the two cannot
//! drift apart. What is its own is deciding who gets in, since whoever does can run commands.

mod access;
mod api;
mod devices;
mod failure;
mod gateway;
mod json;
mod origins;
mod page;
mod peer;
mod schemas;
mod site;
mod throttle;

pub use devices::{Device, Devices};
pub use gateway::Gateway;

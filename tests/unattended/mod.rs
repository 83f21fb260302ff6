//! Work with nobody at the terminal: the server and its clients, traces, statistics and evals.

mod attach;
mod batch;
mod connections;
mod eval;
mod failures;
pub mod fixture;
mod http_access;
mod http_api;
pub mod http_client;
mod protocol;
mod sessions;
mod shared;
mod stats;
mod traces;
mod transports;

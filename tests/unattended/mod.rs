//! Work with nobody at the terminal: the server and its clients, traces, statistics and evals.

mod attach;
mod batch;
mod connections;
mod eval;
mod failures;
pub mod fixture;
mod protocol;
mod sessions;
mod stats;
mod traces;
mod transports;

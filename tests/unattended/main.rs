//! Work with nobody at the terminal: the server and its clients, traces, statistics and evals.

mod attach;
mod eval;
mod failures;
mod protocol;
mod rig;
mod sessions;
mod stats;
mod traces;
mod transports;
mod wires;

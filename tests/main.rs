//! The end-to-end tests that a case in `cases/` cannot express. They share one binary, since each takes time to link.

mod auth;
mod authoring;
mod examples;
mod faults;
mod install;
mod install_script;
mod process;
mod released;
mod reload;
mod remote;
mod rpc;
mod unattended;

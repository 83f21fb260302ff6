//! The one way out of the sandbox's network: an HTTP proxy in the host, on sockets that lie inside the sandbox.
//!
//! A host that the user has allowed is tunnelled untouched. For an index or a git remote the proxy ends TLS itself,
//! so that it can tell a download from an upload, and add a credential that no command holds.

mod access;
mod authority;
mod downloads;
mod environment;
mod git_http;
mod git_ssh;
mod messages;
mod password;
mod requests;
mod server;
mod ssh_relay;
mod upstream;

pub use server::HttpProxy;

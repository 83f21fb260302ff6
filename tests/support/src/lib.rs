//! What the tests share: a scripted model, a throwaway home, and misbehaving guests.

mod history;
mod memory;
mod puppet;
mod reply;
mod rpc;
mod screen;
mod server;
mod ssh;
mod wire;
mod world;

pub use memory::megabytes;
pub use puppet::{puppet, replaced};
pub use reply::Reply;
pub use rpc::Rpc;
pub use screen::Screen;
pub use server::{Received, Server, read_request};
pub use ssh::Sshd;
pub use wire::Api;
pub use world::{KEY, World, json_lines, wait_for, without_kernel_warning};

const GUESTS: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/components.rs"));

/// The component built from `tests/guests/NAME` or `examples/plugins/NAME`.
pub fn guest(name: &str) -> &'static [u8] {
    GUESTS.iter().find(|(folder, _)| *folder == name).unwrap_or_else(|| panic!("there is no guest {name}")).1
}

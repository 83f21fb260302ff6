//! The loop on native providers, tools and hooks: no WebAssembly and no files.

mod arguments;
mod context;
mod fakes;
mod hooks;
mod queues;

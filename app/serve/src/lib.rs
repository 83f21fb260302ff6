//! Sessions that outlive their clients: a [`Server`] for many, its [`protocol`], and a [`Client`].
//!
//! A session never waits for a client. It writes its changes to a journal, and each connection reads that at its own
//! pace. So a slow or lost client costs the run nothing, and can go on from where it was. The price is that a client
//! which falls too far behind gets a new [`Snapshot`] in place of what it missed.
//!
//! ```no_run
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! use pinion_serve::{Address, Client, Target};
//!
//! let client = Client::connect(Address::local(&pinion::Options::new("."))?).await?;
//! client.attach(Target::latest_in("/srv/project"), |update| println!("{update:?}")).await?;
//! client.send(pinion_rpc::Command::prompt("Fix the failing test.")).await?;
//! # Ok(())
//! # }
//! ```

mod client;
mod directory;
mod error;
pub mod protocol;
mod server;
mod transport;
pub mod wire;

pub use client::{Client, Sharing, Update, start_server};
pub use directory::ServerDir;
pub use error::{Error, Result};
pub use protocol::{Link, Snapshot, State, Summary, Target, WebOptions};
pub use server::{Change, Registry, Server, Subscription, Unread, Web, unix_ms};
pub use transport::{Address, Certificate, Listener, Stream, relay};

//! Loads a session's settings, plugins, models and resources, and loads them again when their files change.
//!
//! All that is read from files is one immutable [`Loaded`]. A reload builds another and swaps it in, and whatever is
//! running keeps the one that it began with. [`PluginHost`] tells its subscribers of that, and knows no lane.

mod host;
mod loader;
mod watcher;

pub use host::{LoadedPlugin, PluginHost, Subscriber, UNGUARDED_QUESTION, confirm};
pub use loader::{Loaded, Loader};
pub use watcher::FileWatcher;

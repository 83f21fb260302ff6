//! The traits that complete a [`Policy`](crate::Policy), and what their implementations work with.

pub use crate::error::Context;
pub use crate::network::{Endpoint, is_local_address, is_local_host};
pub use crate::plan::AnyPath;
pub use crate::policy::Layout;
pub use crate::policy::extensions::{
    Cache, Environment, Extensions, Locations, OpenFile, Proxy, RepositoryGuard, RepositoryPaths, Toolchains,
};
pub use crate::resolve::{Identity, Resolver, absolute, identity, read_text, real_path};
pub use crate::rules::{Access, Rules, is_under};
pub use crate::storage::{Layer, id_of};

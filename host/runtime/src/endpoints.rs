//! The programs and addresses that the user has listed, as the `endpoints` import needs them.

use std::sync::Arc;

use pinion_agent::async_trait;
use serde_json::Value;

use crate::Endpoint;
use crate::access::Outcome;
use crate::backend::Process;
pub use crate::bindings::wit::endpoints::{Address, Endpoint as ListedEndpoint, Listing as EndpointListing};

/// The methods are those of `wit/endpoints.wit`, for the list that the plugin is granted.
#[async_trait]
#[expect(missing_docs, reason = "the contract documents them")]
pub trait Endpoints: Send + Sync {
    fn listing(&self, list: &str) -> EndpointListing;
    async fn spawn(&self, list: &str, name: &str) -> Outcome<Process>;
    /// Returns an endpoint with a credential that is valid now.
    async fn connect(&self, list: &str, name: &str) -> Outcome<Arc<Endpoint>>;
    /// Hears of a 401 or a 403, with its `WWW-Authenticate`. Returns whether there is another credential to try.
    async fn refused(&self, list: &str, name: &str, used: &Endpoint, status: u16, challenge: &str) -> bool;
    /// `plugin` is who the user sees asking.
    async fn sign_in(&self, list: &str, name: &str, plugin: &str) -> Outcome<()>;
    async fn sign_out(&self, list: &str, name: &str) -> Outcome<()>;
    fn configure(&self, list: &str, name: &str, field: &str, value: Value, for_project: bool) -> Outcome<()>;
}

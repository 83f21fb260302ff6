//! Sends each request to the plugin that speaks its model's API, with that model's endpoint.

use std::sync::Arc;

use pinion_agent::{Completion, Failure, FailureKind, Provider, ReplySender, Request, async_trait};
use pinion_runtime::Environment;

use crate::models::Registry;
use crate::plugins::Plugins;

pub(crate) struct Router {
    pub registry: Registry,
    pub plugins: Plugins,
    pub environment: Arc<Environment>,
}

#[async_trait]
impl Provider for Router {
    async fn complete(&self, request: Request, reply: ReplySender) -> Result<Completion, Failure> {
        let (plugin, entry) = self.plugins.adapter(&request.model.api).map_err(Failure::fatal)?;
        let endpoint = self.registry.endpoint(&request.model, &entry.auth).await.map_err(Failure::fatal)?;
        plugin.complete(&self.environment, &request, endpoint, reply).await.map_err(|mut failure| {
            if failure.kind == FailureKind::Auth {
                failure.message += &format!(" Check the key of the provider {}.", request.model.provider);
            }
            failure
        })
    }
}

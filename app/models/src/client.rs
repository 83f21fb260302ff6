//! Sends a request through whatever speaks its model's API: a native provider, or an adapter plugin.

use std::sync::Arc;

use pinion_agent::{Completion, Failure, FailureKind, ReplySender, Request};
use pinion_config::MODELS_FILE;
use pinion_error::{Error, Result};
use pinion_runtime::access::OwnModel;
use pinion_runtime::{Endpoint, Environment, HttpClient, Plugin, ProviderEntry, Right, Tap};
use pinion_types::Model;

use crate::provider::{NATIVE_API, VIRTUAL_API};
use crate::registry::Registry;

/// Sends requests to the models of a registry.
pub struct Client<'a> {
    /// The providers and their models.
    pub registry: &'a Registry,
    /// The plugins that may have adapters, in load order.
    pub plugins: Vec<&'a Arc<Plugin>>,
}

impl Client<'_> {
    /// Fails if nothing speaks the model's API.
    pub fn check_adapter(&self, model: &Model) -> Result<()> {
        if model.api == VIRTUAL_API || self.registry.native(model).is_some() || self.registry.served_by(model).is_some()
        {
            return Ok(());
        }
        self.adapter(&model.api).map(drop).map_err(Error::Invalid)
    }

    /// Begins to load the model's adapter in the background, so that the first request need not.
    pub fn warm_up(&self, model: &Model) {
        if let (Ok((plugin, _)), Ok(runtime)) = (self.adapter(&model.api), tokio::runtime::Handle::try_current()) {
            let plugin = plugin.clone();
            runtime.spawn(async move { plugin.prepare().await });
        }
    }

    /// Sends a request through whatever speaks its model's API.
    pub async fn complete(
        &self,
        environment: &Arc<Environment>,
        mut request: Request,
        tap: Option<Arc<dyn Tap>>,
        reply: ReplySender,
    ) -> Result<Completion, Failure> {
        if let Some(native) = self.registry.native(&request.model) {
            return native.complete(request, reply).await;
        }
        if let Some(script) = self.registry.served_by(&request.model) {
            return script.serve_model(environment, &request, reply).await;
        }
        let (plugin, entry) = self.adapter(&request.model.api).map_err(Failure::fatal)?;
        let (mut endpoint, model) = self.registry.connect(&request.model, &entry.auth, &environment.http).await?;
        if let Some(name) = self.registry.session_header(&model.provider) {
            endpoint.set_header(name, &request.session_id).map_err(Failure::fatal)?;
        }
        let model = Arc::new(model);
        request.model = model.clone();
        plugin.complete(environment, request, endpoint.tapped(tap), reply).await.map_err(|mut failure| {
            let (provider, window) = (&model.provider, model.context_window);
            failure.message += &match failure.kind {
                FailureKind::Auth => {
                    format!(" Check the key of the provider {provider}, or run `pinion auth login {provider}`.")
                }
                // An adapter that knows the cause has named a remedy of its own.
                FailureKind::Overflow if !failure.message.contains(MODELS_FILE) => {
                    format!(
                        " If {window} tokens is not the model's context window, set its contextWindow in models.json."
                    )
                }
                _ => String::new(),
            };
            failure
        })
    }

    /// Sends a request to a model that a plugin brings, with no credential of the user's.
    pub async fn complete_own(
        &self,
        environment: &Arc<Environment>,
        own: &OwnModel,
        request: Request,
        reply: ReplySender,
    ) -> Result<Completion, Failure> {
        let (plugin, entry) = self.adapter(&request.model.api).map_err(Failure::fatal)?;
        let connect = || {
            let mut endpoint = Endpoint::new(&request.model.base_url)?;
            own.key.iter().try_for_each(|key| endpoint.set_key(&entry.auth, key))?;
            own.headers.iter().try_for_each(|(name, value)| endpoint.set_header(name, value)).map(|()| endpoint)
        };
        let endpoint = connect().map_err(|cause| Failure::fatal(format!("The model cannot be used: {cause}.")))?;
        plugin.complete(environment, request, endpoint, reply).await
    }

    /// Checks that a request to `model` could be made, without sending one. An error is a sentence.
    pub async fn check(&self, model: &Model, http: &Arc<HttpClient>) -> Result<(), String> {
        self.registry.check_key(model)?;
        if ![VIRTUAL_API, NATIVE_API].contains(&&*model.api) && self.registry.served_by(model).is_none() {
            let scheme = &self.adapter(&model.api)?.1.auth;
            self.registry.connect(model, scheme, http).await.map_err(|failure| failure.message)?;
        }
        Ok(())
    }

    /// The plugin that speaks `api`, or a sentence that says which can be spoken.
    fn adapter(&self, api: &str) -> Result<(&Arc<Plugin>, &ProviderEntry), String> {
        let plugins = self.plugins.iter().copied();
        let adapters = plugins.flat_map(|plugin| plugin.manifest().providers.iter().map(move |entry| (plugin, entry)));
        let adapters = adapters.filter(|(plugin, entry)| plugin.may(Right::Provider, &entry.api));
        adapters.clone().rfind(|(_, entry)| entry.api == api).ok_or_else(|| {
            let known: Vec<_> = adapters.map(|(_, entry)| entry.api.as_str()).collect();
            format!(
                "No plugin implements the API {api:?}. If `pinion list` shows its plugin as disabled, run `pinion \
                 enable NAME`. Otherwise, set \"api\" in models.json to one of {}.",
                known.join(", ")
            )
        })
    }
}

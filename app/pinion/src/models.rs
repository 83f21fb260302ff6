//! The models alone: no agent, no tools and no session.

use std::sync::Arc;

use pinion_agent::{Completion, Context, Failure, Provider, ReplySender, Request, Thinking, async_trait, stream_reply};
use pinion_auth::SignInUi;
use pinion_error::Result;
use pinion_loader::Loaded;
use pinion_models::Registry;
use pinion_runtime::{Environment, Notice};
use pinion_types::{AssistantMessage, Event, Message, Model, ThinkingLevel, ToolDefinition};
use tokio_util::sync::CancellationToken;

use crate::options::Options;

/// The user's providers, with their keys and adapters. It is also a [`Provider`], for a loop of your own.
///
/// ```no_run
/// # async fn example() -> Result<(), Box<dyn std::error::Error>> {
/// use pinion::types::Message;
///
/// let models = pinion::Models::open(&pinion::Options::new("."))?;
/// let request = models.request("sonnet:low", "Be brief.", &[Message::User("Why is the sky blue?".into()).into()], &[])?;
/// let reply = models.stream(request, |event| println!("{event:?}")).await?;
/// # Ok(())
/// # }
/// ```
pub struct Models {
    pub(crate) loaded: Loaded,
    pub(crate) environment: Arc<Environment>,
    /// Stands in for a session's, as a key to the provider's cache.
    id: String,
}

impl Models {
    /// Reads the user's files. `options.api_key` counts for `options.provider`.
    pub fn open(options: &Options) -> Result<Self> {
        let (context, loaded, policy) = options.load()?;
        if let Some((provider, key)) = options.provider.as_ref().zip(options.api_key.as_ref()) {
            loaded.registry.override_key(provider, key);
        }
        let environment = Arc::new(options.environment(&context, &loaded.config, &loaded.registry, policy).0);
        Ok(Self { loaded, environment, id: uuid::Uuid::new_v4().to_string() })
    }

    /// The models of each provider that is set up. A local server is asked for its own, and one that is silent is warned of.
    pub fn list(&self) -> Vec<Model> {
        let registry = &self.loaded.registry;
        registry.discovery_failures().for_each(|warning| (self.environment.notices)(Notice::Warning(warning)));
        registry.usable()
    }

    /// One provider's models, with its default first. It is an error if it has none.
    pub fn of_provider(&self, provider: &str) -> Result<Vec<Model>> {
        let (first, mut others) = (self.loaded.registry.first_usable(Some(provider))?, self.loaded.registry.usable());
        others.retain(|model| model.provider == first.provider && model.id != first.id);
        Ok([vec![first], others].concat())
    }

    /// The providers, for listing their accounts, saving keys and signing out.
    pub fn registry(&self) -> &Registry {
        &self.loaded.registry
    }

    /// Signs in through a browser, or with a device code if that is preferred or the only way, and saves the result.
    pub async fn sign_in(&self, provider: &str, ui: &dyn SignInUi, prefers_device: bool) -> Result<()> {
        self.registry().sign_in(provider, &self.environment.http, ui, prefers_device).await
    }

    /// A request to the model that `pattern` names, as `--model` takes it. The messages can come from any other model.
    pub fn request(
        &self,
        pattern: &str,
        system_prompt: &str,
        messages: &[Arc<Message>],
        tools: &[ToolDefinition],
    ) -> Result<Request> {
        let choice = self.loaded.registry.choose_usable(pattern)?;
        let level = choice.model.nearest_level(choice.thinking.unwrap_or(ThinkingLevel::Off));
        let context = Context::new(messages, &choice.model);
        Ok(Request {
            context: Context { system_prompt: system_prompt.into(), tools: tools.into(), ..context },
            model: Arc::new(choice.model),
            thinking: Thinking { level, budget_tokens: level.default_budget() },
            session_id: self.id.clone(),
            one_off: false,
        })
    }

    /// Sends a request once, with no retry. `listener` hears the reply begin and grow. To abort, drop the future.
    pub async fn stream(&self, request: Request, listener: impl Fn(&Event)) -> Result<AssistantMessage, Failure> {
        let (reply, failure) =
            stream_reply(self, request, &CancellationToken::new(), |events| events.iter().for_each(&listener)).await;
        failure.map_or(Ok(reply), Err)
    }
}

#[async_trait]
impl Provider for Models {
    async fn complete(&self, request: Request, reply: ReplySender) -> Result<Completion, Failure> {
        self.loaded.client().complete(&self.environment, request, None, reply).await
    }
}

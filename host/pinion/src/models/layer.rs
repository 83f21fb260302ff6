//! The models alone: no agent, no tools and no session.

use std::sync::Arc;

use pinion_agent::{Completion, Context, Failure, Provider, ReplySender, Request, Thinking, async_trait, stream_reply};
use pinion_runtime::Environment;
use pinion_types::{AssistantMessage, Event, Message, Model, ThinkingLevel, ToolDefinition};
use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::loadout::{Draft, Loadout};
use crate::shared::Loader;
use crate::{Error, Options, Result, confinement};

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
    pub(crate) loadout: Loadout,
    pub(crate) environment: Arc<Environment>,
    /// Stands in for a session's, as a key to the provider's cache.
    id: String,
}

impl Models {
    /// Reads the user's files. `options.api_key` counts for `options.provider`.
    pub fn open(options: &Options) -> Result<Self> {
        let Loader { options, engine, .. } = Loader::new(options);
        let config = Config::load(&options, &options.workspace)?;
        let policy = Arc::new(confinement::policy(&options, &config)?);
        let mut loadout =
            Draft::new(&options, config, &engine, None)?.finish(&options, &policy, &engine.builtins, None)?;
        if let Some((provider, key)) = options.provider.as_ref().zip(options.api_key.as_ref()) {
            loadout.registry.override_key(provider, key);
        }
        let environment = Arc::new(confinement::environment(&options, &loadout.config, &loadout.registry, policy));
        Ok(Self { loadout, environment, id: uuid::Uuid::new_v4().to_string() })
    }

    /// The models of each provider that is set up. A local server is asked for its own, and one that is silent is warned of.
    pub fn list(&self) -> Vec<Model> {
        let registry = &self.loadout.registry;
        let silent = registry.ready().filter_map(|provider| registry.why_undiscovered(provider));
        silent.for_each(|warning| (self.environment.notices)(crate::Notice::Warning(warning)));
        registry.usable()
    }

    /// One provider's, with the one that it begins with first. It is an error if it has none.
    pub fn of_provider(&self, provider: &str) -> Result<Vec<Model>> {
        let (first, mut others) = (self.loadout.registry.first_usable(Some(provider))?, self.loadout.registry.usable());
        others.retain(|model| model.provider == first.provider && model.id != first.id);
        Ok([vec![first], others].concat())
    }

    /// A request to the model that `pattern` names, as `--model` takes it. The messages can come from any other model.
    pub fn request(
        &self,
        pattern: &str,
        system_prompt: &str,
        messages: &[Arc<Message>],
        tools: &[ToolDefinition],
    ) -> Result<Request> {
        let choice = self.loadout.registry.choose(None, pattern)?;
        self.loadout.registry.check_key(&choice.model).map_err(Error::Invalid)?;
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

    /// Sends it once, with no retry. `listener` hears the reply begin and grow. To abort, drop the future.
    pub async fn stream(
        &self,
        request: Request,
        listener: impl Fn(&Event),
    ) -> std::result::Result<AssistantMessage, Failure> {
        let (reply, failure) =
            stream_reply(self, request, &CancellationToken::new(), |events| events.iter().for_each(&listener)).await;
        failure.map_or(Ok(reply), Err)
    }
}

#[async_trait]
impl Provider for Models {
    async fn complete(&self, request: Request, reply: ReplySender) -> std::result::Result<Completion, Failure> {
        self.loadout.complete(&self.environment, request, None, reply).await
    }
}

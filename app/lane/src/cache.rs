//! Keeps a lane's prompt in the provider's cache, and reports what a miss cost.

use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::Duration;

use pinion_agent::{Completion, Failure, Provider, ReplySender, Request, Transcript, async_trait, stream_reply};
use pinion_cache::{Cause, Miss, Pauses, Retention, Terms, Warming, with_long_retention};
use pinion_history::History;
use pinion_runtime::access::{Display, HOST_NAME, Status};
use pinion_session::Record;
use pinion_types::{AssistantMessage, Event, Message, Model, StopReason, ThinkingLevel, now_ms};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::budget::Spending;
use crate::hooks::{Hooks, PluginHooks};

/// The `kind` of a refresh's entry in the session.
const REFRESH_KIND: &str = "cache_warm";
const STATUS_KEY: &str = "cache";

/// A cache whose lifetime is unknown is taken to have expired after this.
const USUAL_LIFETIME: Duration = Duration::from_mins(5);

/// The last request that the provider has answered.
struct Entry {
    model: String,
    prompt_tokens: u64,
    is_long: bool,
    ended_run: bool,
    /// When it was sent, in milliseconds since 1970. The wall clock also counts the time that a laptop sleeps.
    sent_at: u64,
    /// When it was last sent or refreshed.
    used_at: u64,
    /// It is missing in a session that was reopened.
    request: Option<Request>,
}

impl Entry {
    fn has_expired(&self, model: &Model, at: u64) -> bool {
        let lifetime = Terms::of(model, self.is_long).map_or(USUAL_LIFETIME, |terms| terms.lifetime);
        Duration::from_millis(at.saturating_sub(self.used_at)) > lifetime
    }
}

#[derive(Default)]
struct State {
    has_read_history: bool,
    /// The provider has reported cached tokens, so their absence means something.
    is_reported: bool,
    pauses: Pauses,
    entry: Option<Entry>,
    /// The request that is under way.
    request: Option<Request>,
    /// What has happened to the conversation since the last reply.
    change: Option<Cause>,
    warmer: Option<AbortOnDropHandle<()>>,
    shows_status: bool,
}

impl State {
    /// Notes the pause since the last run, once.
    fn end_pause(&mut self, at: u64) {
        if let Some(last) = self.entry.as_mut().filter(|last| last.ended_run) {
            self.pauses.add(Duration::from_millis(at.saturating_sub(last.sent_at)));
            last.ended_run = false;
        }
    }

    fn add_reply(&mut self, reply: &AssistantMessage) {
        let (usage, sent_at) = (&reply.usage, reply.timestamp);
        self.end_pause(sent_at);
        let (request, model) = (self.request.take(), format!("{}/{}", reply.provider, reply.model));
        self.is_reported &= self.entry.as_ref().is_some_and(|last| last.model == model);
        self.is_reported |= usage.cache_read > 0 || usage.cache_write > 0;
        self.change = None;
        self.entry = Some(Entry {
            is_long: request.as_ref().is_some_and(|request| request.model.compat.contains_key("cacheRetention")),
            prompt_tokens: usage.prompt_tokens(),
            ended_run: reply.stop_reason != StopReason::ToolUse,
            used_at: sent_at,
            sent_at,
            model,
            request,
        });
    }

    fn miss(&self, reply: &AssistantMessage, is_rewritten: impl Fn() -> bool) -> Option<Miss> {
        let (last, request) = (self.entry.as_ref().filter(|_| self.is_reported)?, self.request.as_ref()?);
        Miss::find(last.prompt_tokens, &reply.usage, &request.model, || {
            ((last.model != request.model.reference()).then_some(Cause::Model))
                .or(self.change)
                .or(last.has_expired(&request.model, reply.timestamp).then_some(Cause::Pause))
                .or_else(|| Cause::between(last.request.as_ref()?, request))
                .unwrap_or_else(|| if is_rewritten() { Cause::Plugin } else { Cause::Provider })
        })
    }
}

/// Follows what the provider's cache holds for one lane.
pub(crate) struct PromptCache {
    hooks: Weak<Hooks>,
    history: Arc<History>,
    spending: Arc<Spending>,
    state: Mutex<State>,
}

impl PromptCache {
    pub fn new(hooks: &Arc<Hooks>, history: Arc<History>, spending: Arc<Spending>) -> Arc<Self> {
        Arc::new(Self { hooks: Arc::downgrade(hooks), history, spending, state: Mutex::default() })
    }

    /// Reads the replies of a reopened session when it is first needed.
    fn state(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock().unwrap();
        if !std::mem::replace(&mut state.has_read_history, true) {
            for message in self.history.messages() {
                match &*message {
                    Message::Assistant(reply) if reply.is_complete() => state.add_reply(reply),
                    _ => {}
                }
            }
        }
        state
    }

    fn settings(&self) -> (Retention, Warming) {
        let Some(hooks) = self.hooks.upgrade() else { return Default::default() };
        let settings = &hooks.tools.current().loaded.config.settings;
        let from_pi = || hooks.tools.host.context.variables.text("PI_CACHE_RETENTION")?.parse().ok();
        (settings.cache_retention.or_else(from_pi).unwrap_or_default(), settings.cache_warming)
    }

    /// Returns the model to ask in place of `model`, if the request should write long entries.
    pub fn route(&self, model: &Model, level: ThinkingLevel) -> Option<Arc<Model>> {
        let is_long = match self.settings() {
            (Retention::Auto, warming) => {
                let (short, long, mut state) = (Terms::of(model, false)?, Terms::of(model, true)?, self.state());
                state.end_pause(now_ms());
                let tokens = state.entry.as_ref().map_or(0.0, |entry| entry.prompt_tokens as f64);
                let is_warm = |entry: &&Entry| entry.model == model.reference() && !entry.has_expired(model, now_ms());
                // Tokens that were written as a short entry may stay one, so the choice changes only when all are new.
                match state.entry.as_ref().filter(is_warm).filter(|_| state.change != Some(Cause::Compaction)) {
                    Some(entry) => entry.is_long,
                    None => state.pauses.favor_long(
                        tokens,
                        &short,
                        &long,
                        warming == Warming::Idle && can_refresh(model, level),
                    ),
                }
            }
            (retention, _) => retention == Retention::Long,
        };
        is_long.then(|| with_long_retention(model))?.map(Arc::new)
    }

    /// Call this when the next request will not extend the last.
    pub fn changed(&self, cause: Cause) {
        let mut state = self.state.lock().unwrap();
        (state.change, state.warmer) = (Some(cause), None);
    }

    pub fn observe(self: &Arc<Self>, events: &[Event]) {
        for event in events {
            match event {
                Event::CompactionEnd { result: Some(_), .. } => self.changed(Cause::Compaction),
                Event::AgentStart if std::mem::take(&mut self.state.lock().unwrap().shows_status) => self.show(None),
                Event::MessageEnd { message } => match &**message {
                    Message::Assistant(reply) if reply.usage.prompt_tokens() > 0 => self.replied(reply),
                    _ => {}
                },
                _ => {}
            }
        }
    }

    fn replied(self: &Arc<Self>, reply: &AssistantMessage) {
        let (Some(hooks), mut state) = (self.hooks.upgrade(), self.state()) else { return };
        let miss = state.miss(reply, || hooks.tools.current().listening_to("before_provider_request").next().is_some());
        state.add_reply(reply);
        let request = state.entry.as_ref().and_then(|entry| Some((entry.request.as_ref()?, entry.is_long)));
        let request = request.filter(|(it, _)| state.is_reported && can_refresh(&it.model, it.thinking.level));
        if let Some(terms) = request.and_then(|(request, is_long)| Terms::of(&request.model, is_long)) {
            state.warmer = Some(AbortOnDropHandle::new(tokio::spawn(Self::keep_warm(Arc::downgrade(self), terms))));
        }
        drop(state);
        let Some(miss) = miss else { return };
        if let Err(error) = self.history.branch().append(Record::CacheMiss.holding(&miss)) {
            hooks.tools.host.context.warn(error.to_string());
        }
        self.show(Some(format!("cache miss: {}, {}", miss.cause, pinion_text::dollars(miss.cost))));
    }

    fn show(&self, text: Option<String>) {
        let Some(hooks) = self.hooks.upgrade().filter(|_| self.history.parent.is_none()) else { return };
        self.state.lock().unwrap().shows_status = text.is_some();
        if let Some(ui) = &hooks.tools.host.environment.ui {
            ui.show(HOST_NAME, Display::Status(Status { key: STATUS_KEY.into(), text }));
        }
    }

    /// Sends the last request again, for one token, each time that its entry is about to expire.
    async fn keep_warm(this: Weak<Self>, terms: Terms) {
        let mut cost = 0.0;
        for count in 1..=terms.max_refreshes() {
            let Some(used_at) = this.upgrade().and_then(|it| Some(it.state().entry.as_ref()?.used_at)) else { return };
            let age = Duration::from_millis(now_ms().saturating_sub(used_at));
            tokio::time::sleep(terms.interval().saturating_sub(age)).await;
            let Some((this, request)) = this.upgrade().and_then(|it| it.refresh(&terms, count).map(|to| (it, to)))
            else {
                return;
            };
            let (provider, model) = (PluginHooks(this.hooks.clone()), request.model.clone());
            let (reply, _) = stream_reply(&provider, request, &CancellationToken::new(), |_| {}).await;
            if reply.usage.total_tokens == 0 || this.history.record_usage(REFRESH_KIND, &model, reply.usage).is_err() {
                return;
            }
            cost += reply.usage.cost.total;
            this.state().entry.iter_mut().for_each(|entry| entry.used_at = reply.timestamp);
            this.show(Some(format!("cache kept warm: {}", pinion_text::dollars(cost))));
            // A refresh that had to write the prompt shows that the provider does not keep it as long as was thought.
            if reply.usage.cache_read < reply.usage.prompt_tokens() / 2 {
                return;
            }
        }
    }

    /// The request for the refresh of this `count`, if that is allowed and worth its price.
    fn refresh(&self, terms: &Terms, count: u32) -> Option<Request> {
        let agent = self.hooks.upgrade()?.tools.agent.clone();
        let (setup, is_running, (_, warming)) = (agent.setup(), agent.is_busy(), self.settings());
        self.spending.check_cost().ok()?;
        let state = self.state();
        let entry = state.entry.as_ref()?;
        let is_wanted = match warming {
            Warming::Off => false,
            Warming::Streaming => is_running,
            Warming::Idle => is_running || count <= state.pauses.refreshes(terms),
        };
        let is_current = setup.model.reference() == entry.model || setup.model.api == pinion_models::VIRTUAL_API;
        let mut request =
            entry.request.clone().filter(|it| is_wanted && is_current && !entry.has_expired(&it.model, now_ms()))?;
        let model = Arc::make_mut(&mut request.model);
        model.max_tokens = 1;
        model.sampling_params.retain(|name, _| !(name.starts_with("max_") && name.ends_with("tokens")));
        Some(request)
    }
}

/// The lane's plugins as its provider, with each request of the conversation noted on the way.
pub(crate) struct CachedProvider(pub Arc<PromptCache>);

#[async_trait]
impl Provider for CachedProvider {
    async fn complete(&self, request: Request, reply: ReplySender) -> Result<Completion, Failure> {
        if !request.one_off {
            let mut state = self.0.state();
            (state.request, state.warmer) = (Some(request.clone()), None);
        }
        PluginHooks(self.0.hooks.clone()).complete(request, reply).await
    }
}

/// Claude's thinking budget is part of the cached prompt, and does not fit in a reply of one token.
fn can_refresh(model: &Model, level: ThinkingLevel) -> bool {
    let has_budget = model.api == "anthropic-messages" || model.api.starts_with("bedrock-");
    !has_budget || level == ThinkingLevel::Off || model.compat.get("forceAdaptiveThinking").is_some_and(|it| it == true)
}

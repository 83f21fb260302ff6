//! Puts a lane's parts together, and connects them to its agent and its plugin host.

mod access;
mod child;
mod crew;
mod records;

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use futures::future::OptionFuture;
use pinion_agent::{Agent, Failure, Hold, Hook, QueueMode, Setup, Thinking, Transcript, async_trait};
use pinion_error::{Error, Result};
use pinion_history::History;
use pinion_loader::{Loaded, PluginHost, Subscriber};
use pinion_rewind::{Rewinder, Saver, SavingBackend};
use pinion_runtime::{Environment, Plugin, SeenFiles};
use pinion_types::{Event, Limit, Model, ThinkingLevel};
use serde_json::json;
use tokio::sync::OnceCell;

use crate::budget::{Budget, Spending};
use crate::cache::{CachedProvider, PromptCache};
use crate::hooks::{GatedCompactor, Hooks, PluginHooks};
use crate::inbox::Inbox;
use crate::models::ModelSelector;
use crate::options::LaneOptions;
use crate::plugin_state::PluginState;
use crate::subagents::{Subagent, Subagents};
use crate::tools::{Role, Tools};
use crate::write_tracker::WriteTracker;

/// How long a reload waits for a script that it replaces to handle `session_shutdown`.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(2);

type Child = Subagent<Lane>;

/// Settings that a front end changes for a session alone. What is `None` comes from the files.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Overrides {
    /// `steeringMode`.
    pub steering_mode: Option<QueueMode>,
    /// `followUpMode`.
    pub follow_up_mode: Option<QueueMode>,
    /// `compaction.enabled`.
    pub auto_compaction: Option<bool>,
    /// `retry.enabled`.
    pub auto_retry: Option<bool>,
}

/// One conversation of a session.
pub struct Lane {
    /// The agent loop.
    pub agent: Arc<Agent>,
    /// The plugins, which all lanes of the session share.
    pub host: Arc<PluginHost>,
    /// The options, which they share too.
    pub options: Arc<LaneOptions>,
    /// Holds the lane's history, and rewinds it.
    pub rewinder: Rewinder,
    /// The tools and the system prompt.
    pub tools: Arc<Tools>,
    /// The plugins' hooks.
    pub hooks: Arc<Hooks>,
    /// The choice of model.
    pub models: ModelSelector,
    /// The budget.
    pub spending: Arc<Spending>,
    /// The subagents that this lane has started.
    subagents: Subagents<Self>,
    /// The prompts and messages from plugins.
    pub inbox: Inbox,
    /// What plugins keep in memory.
    pub plugin_state: PluginState,
    /// Is set once plugins have heard `session_start`.
    pub started: OnceCell<()>,
    /// Saves files for a rewind. A subagent has its topmost parent's.
    saver: Option<Arc<Saver>>,
    cache: Arc<PromptCache>,
    overrides: Mutex<Overrides>,
    writes: Arc<WriteTracker>,
    /// The files that the model has seen. They are read from the branch when a call first needs them.
    seen_files: Mutex<Option<Arc<SeenFiles>>>,
    me: Weak<Self>,
}

/// The values that a subagent gets from its parent.
pub struct Parent<'a> {
    lane: &'a Lane,
    role: Role,
    environment: Environment,
    budget: Budget,
}

impl Lane {
    /// Opens a lane on the history that `rewinder` holds. Only a subagent has a `parent`.
    pub fn new(
        host: Arc<PluginHost>,
        options: Arc<LaneOptions>,
        rewinder: Rewinder,
        model: Arc<Model>,
        level: ThinkingLevel,
        parent: Option<Parent>,
    ) -> Result<Arc<Self>> {
        let history = rewinder.history.clone();
        let session_id = history.branch().tree().header().id.clone();
        let unwired = Arc::new(Failure::fatal("The session is not open yet."));
        let setup = Setup { session_id, thinking: Thinking { level, budget_tokens: 0 }, ..Setup::new(model, unwired) };
        let agent = Arc::new(Agent::new(setup, history.clone())?);
        let (parent, role, mut environment, budget) = match parent {
            Some(Parent { lane, role, environment, budget }) => (Some(lane), Some(role), environment, budget),
            None => (None, None, host.environment.clone(), options.budget),
        };
        let own_saver = || options.takes_snapshots.then(|| Arc::new(Saver::new(&host.context, &rewinder)));
        let saver = parent.map_or_else(own_saver, |parent| parent.saver.clone());
        if let Some(saver) = saver.as_ref().map(Arc::downgrade) {
            environment.backend = Arc::new(SavingBackend { inner: environment.backend, saver });
        }
        let lane = Arc::new_cyclic(|me: &Weak<Self>| {
            environment.session = Some(me.clone());
            let inherited = parent.map(|parent| &*parent.tools).zip(role);
            let tools = Arc::new(Tools::new(host.clone(), agent.clone(), options.clone(), environment, inherited));
            let hooks = Hooks::new(tools.clone(), parent.map(|parent| &parent.hooks));
            let spending = Spending::new(budget, history.clone(), parent.map(|parent| parent.spending.clone()));
            Self {
                cache: PromptCache::new(&hooks, history.clone(), spending.clone()),
                models: ModelSelector { tools: tools.clone(), hooks: hooks.clone(), history: history.clone() },
                subagents: Subagents::new(&host.loaded().config.settings.subagents, parent.map(|it| &it.subagents)),
                inbox: Inbox::new(agent.clone(), history, host.secrets.clone()),
                overrides: parent.map(Self::overrides).unwrap_or_default().into(),
                started: OnceCell::new(),
                plugin_state: PluginState::default(),
                writes: WriteTracker::new(&host),
                seen_files: Mutex::default(),
                me: me.clone(),
                agent,
                host,
                options,
                rewinder,
                tools,
                hooks,
                saver,
                spending,
            }
        });
        let toolset = lane.tools.current();
        match toolset.problems.first() {
            Some(problem) if !toolset.loaded.plugins.is_incomplete => return Err(Error::Invalid(problem.clone())),
            _ => toolset.problems.iter().for_each(|problem| lane.host.context.warn(problem.clone())),
        }
        lane.connect();
        Ok(lane)
    }

    /// The agent holds each part weakly, because the parts hold the agent.
    fn connect(&self) {
        self.agent.configure(|setup| {
            setup.tracer = self.options.tracer.clone();
            let plugins = Arc::new(PluginHooks(Arc::downgrade(&self.hooks)));
            setup.provider = Arc::new(CachedProvider(self.cache.clone()));
            setup.hooks = vec![
                Arc::new(crew::CrewHook(self.me.clone())),
                plugins,
                self.spending.clone(),
                Arc::new(LaneHook(self.me.clone())),
            ];
            setup.hooks.extend(self.options.hooks.iter().cloned());
        });
        self.apply_settings();
        self.tools.recall_loaded(&self.history().messages());
        let hooks = Arc::downgrade(&self.hooks);
        self.agent.subscribe(Arc::new(move |events| hooks.upgrade().iter().for_each(|it| it.observe(events))));
        let writes = self.writes.clone();
        self.agent.subscribe(Arc::new(move |events| writes.observe(events)));
        let cache = self.cache.clone();
        self.agent.subscribe(Arc::new(move |events| cache.observe(events)));
        self.host.subscribe(self.me.clone());
        // A service may have offered more since the toolset was made.
        if self.host.services.is_active() {
            self.rebuild_tools();
        }
    }

    /// The lane's branch of the session.
    pub fn history(&self) -> &History {
        &self.rewinder.history
    }

    /// Call this once the lane goes on from another entry.
    pub fn moved(&self, hold: Hold) -> Result<()> {
        self.subagents.leave();
        self.seen_files.lock().unwrap().take();
        self.cache.changed(pinion_cache::Cause::Branch);
        Ok(hold.moved()?)
    }

    /// Names the session. A blank name clears it.
    pub fn rename(&self, name: &str) -> Result<()> {
        let mut name = name.to_owned();
        self.host.secrets.mask_text(&mut name);
        self.history().rename(&name)?.into_iter().for_each(|name| self.agent.emit(Event::SessionInfoChanged { name }));
        Ok(())
    }

    /// Renews what is allowed for each prompt. Words that only join a run do not renew that run's allowance.
    pub fn user_spoke(&self, begins_run: bool) {
        self.inbox.prompts_in_a_row.store(0, Ordering::Relaxed);
        *self.hooks.turns.lock().unwrap() = Default::default();
        // Subagents that are at work stay within the allowance that they were started under.
        if begins_run && !self.subagents.any_is_running() {
            self.plugin_state.result.lock().unwrap().take();
            self.subagents.started.store(0, Ordering::Relaxed);
            self.spending.renew();
        }
    }

    /// A sentence on why the last run has stopped at `limit`.
    pub fn explain(&self, limit: Limit) -> String {
        let of_plugin = self.hooks.stop_reason().filter(|_| matches!(limit, Limit::Check | Limit::Stuck));
        of_plugin.unwrap_or_else(|| self.spending.budget.explain(limit))
    }

    /// Turns a tool on or off, from the next request on.
    pub fn switch_tool(&self, name: &str, is_on: bool) -> Result<()> {
        let known = self.tools.switchable().into_iter().map(|(name, ..)| name).find(|it| it.eq_ignore_ascii_case(name));
        let name = known.ok_or_else(|| Error::Invalid(format!("Unknown tool {name:?}. /tools lists them.")))?;
        self.tools.switch(&name, is_on);
        self.rebuild_tools();
        self.subagents.list().iter().filter(|_| !is_on).for_each(|child| _ = child.lane.switch_tool(&name, false));
        match self.tools.switchable().iter().any(|(other, _, is_now_on)| *other == name && *is_now_on == is_on) {
            true => Ok(()),
            false => Err(Error::Invalid(format!("The tool {name} is excluded by --tools or --exclude-tools."))),
        }
    }

    /// The settings that were changed for this lane.
    pub fn overrides(&self) -> Overrides {
        *self.overrides.lock().unwrap()
    }

    /// Changes settings from the next turn on.
    pub fn set_overrides(&self, overrides: Overrides) {
        *self.overrides.lock().unwrap() = overrides;
        self.apply_settings();
    }

    fn announce_reload(&self, event: &'static str, plugins: &[Arc<Plugin>]) {
        let is_among = |plugin: &Arc<Plugin>| plugins.iter().any(|other| Arc::ptr_eq(other, plugin));
        self.hooks.announce_to(event, is_among, || json!({"reason": "reload"}));
    }

    fn rebuild_tools(&self) {
        self.tools.rebuild(|| self.apply_settings());
    }

    fn apply_settings(&self) {
        let (toolset, before, overrides) = (self.tools.current(), self.agent.setup(), self.overrides());
        let Loaded { config, registry, .. } = &*toolset.loaded;
        let model = registry.listed(&before.model.provider, &before.model.id).map_or(before.model.clone(), Arc::new);
        let (thinking, settings) = (self.models.thinking(&model, before.thinking.level), &config.settings);
        let gated = |strategy| Arc::new(GatedCompactor { strategy, hooks: Arc::downgrade(&self.hooks) }) as _;
        self.agent.configure(|setup| {
            (setup.model, setup.thinking, setup.retry) = (model, thinking, settings.retry);
            (setup.compaction, setup.compactor) = (settings.compaction.clone(), toolset.strategy.clone().map(gated));
            setup.steering_mode = overrides.steering_mode.unwrap_or(settings.steering_mode);
            setup.follow_up_mode = overrides.follow_up_mode.unwrap_or(settings.follow_up_mode);
            setup.compaction.enabled = overrides.auto_compaction.unwrap_or(settings.compaction.enabled);
            setup.retry.enabled = overrides.auto_retry.unwrap_or(settings.retry.enabled);
        });
    }
}

#[async_trait]
impl Subscriber for Lane {
    fn has_started(&self) -> bool {
        self.started.initialized()
    }

    fn offers_changed(&self) {
        self.rebuild_tools();
    }

    async fn unloading(&self, scripts: &[Arc<Plugin>]) {
        self.announce_reload("session_shutdown", scripts);
        _ = tokio::time::timeout(SHUTDOWN_TIMEOUT, self.hooks.flush()).await;
    }

    fn reloaded(&self, new: &[Arc<Plugin>], is_oldest: bool) {
        self.rebuild_tools();
        if is_oldest && self.host.services.is_active() {
            self.tools.keep_services();
        }
        if self.has_started() {
            self.announce_reload("session_start", new);
        }
    }
}

/// The lane, as a hook of its agent.
struct LaneHook(Weak<Lane>);

#[async_trait]
impl Hook for LaneHook {
    async fn route(&self, setup: &Setup, one_off: bool) -> Result<Option<(Arc<Model>, Thinking)>, String> {
        let Some(lane) = self.0.upgrade() else { return Ok(None) };
        if let Some(saver) = lane.saver.as_ref().filter(|_| !one_off && setup.tools.iter().any(|it| it.can_write())) {
            saver.warm_up();
        }
        let routed = lane.models.route(setup, one_off).await?;
        let (model, thinking) = routed.clone().unwrap_or((setup.model.clone(), setup.thinking));
        let long = if one_off { None } else { lane.cache.route(&model, thinking.level) };
        Ok(long.map(|model| (model, thinking)).or(routed))
    }

    fn fail_over(&self, down: &[String], failure: &Failure) -> bool {
        self.0.upgrade().is_some_and(|lane| lane.models.fail_over(down, failure))
    }

    /// Saves the project's files and prepares the sandbox.
    async fn before_write(&self) -> Result<(), String> {
        let Some(lane) = self.0.upgrade() else { return Ok(()) };
        lane.writes.begin();
        let saving = OptionFuture::from(lane.saver.as_ref().map(|saver| saver.save_project()));
        let preparing = lane.options.has_sandbox.then(|| lane.host.machine.prepare_for_changes());
        let (saved, prepared) = tokio::join!(saving, OptionFuture::from(preparing));
        if let Some(Err(cause)) = prepared {
            lane.host.context.warn(format!("The sandbox {cause}."));
        }
        saved.unwrap_or(Ok(()))
    }
}

//! One running conversation: an agent, the plugins as they stand now, and what they have changed.

mod access;
mod children;
mod compacting;
mod gear;
mod hooks;
mod limits;
mod observers;
pub(crate) mod offers;
mod requests;
mod saving_backend;
mod script_tools;
mod steps;

use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, RwLock, Weak};

use children::{Children, Parentage};
pub use gear::Overrides;
use gear::{Adjustments, Gear};
use observers::Observers;
use pinion_agent::{Agent, Failure, Hold, Setup, Thinking};
use pinion_runtime::SeenFiles;
use pinion_types::{BashExecution, Event, Model, ThinkingLevel};
use serde_json::json;
use tokio::sync::{Notify, OnceCell};

use crate::history::History;
use crate::rewind::saving::Saver;
use crate::shared::{GuardCheck, Shared};
use crate::{Error, Result, Rewinder};

pub(crate) struct Lane {
    pub agent: Agent,
    pub rewinder: Rewinder,
    pub shared: Arc<Shared>,
    pub children: Children,
    pub overrides: Mutex<Overrides>,
    /// Set if it is a child agent's.
    parentage: Option<Parentage>,
    saver: Option<Saver>,
    me: Weak<Self>,
    gear: RwLock<Arc<Gear>>,
    adjustments: Mutex<Adjustments>,
    observers: Observers,
    /// It is read from the branch when a call first needs it.
    seen_files: Mutex<Option<Arc<SeenFiles>>>,
    /// Set once `session_start` has been heard.
    pub started: OnceCell<()>,
    /// What plugins are told, if it follows another session.
    pub start_reason: OnceLock<&'static str>,
    /// A plugin has sent a prompt that no run may have taken.
    pub has_plugin_prompt: AtomicBool,
    pub on_plugin_prompt: Notify,
    pub plugin_prompts_in_a_row: AtomicUsize,
    /// The next run that is resumed goes on with what is left of its allowance.
    pub keeps_allowance: AtomicBool,
    /// The user's commands that ended during a run. They are saved after it, so that its requests stay in order.
    pub late_commands: Mutex<Vec<BashExecution>>,
}

impl Lane {
    pub fn new(
        shared: Arc<Shared>,
        rewinder: Rewinder,
        model: Arc<Model>,
        level: ThinkingLevel,
        parentage: Option<Parentage>,
    ) -> Result<Arc<Self>> {
        let session_id = rewinder.history.branch().tree().header().id.clone();
        let unwired = Arc::new(Failure::fatal("The session is not open yet."));
        let setup = Setup { session_id, thinking: Thinking { level, budget_tokens: 0 }, ..Setup::new(model, unwired) };
        let (agent, loadout) = (Agent::new(setup, rewinder.history.clone())?, shared.loadout());
        let parent = parentage.as_ref().map(|parentage| &parentage.parent);
        let adjustments = parent.map(|parent| parent.adjustments().handed_down()).unwrap_or_default();
        let overrides = parent.map(|parent| *parent.overrides.lock().unwrap()).unwrap_or_default();
        let lane = Arc::new_cyclic(|me| Self {
            gear: RwLock::new(Arc::new(Gear::new(
                &shared,
                loadout.clone(),
                me,
                &adjustments.added_tools,
                parentage.as_ref(),
            ))),
            children: Children::new(&loadout.config.settings.subagents),
            overrides: overrides.into(),
            saver: (shared.takes_snapshots && parentage.is_none()).then(|| Saver::new(&shared.options, &rewinder)),
            parentage,
            me: me.clone(),
            agent,
            rewinder,
            shared,
            adjustments: adjustments.into(),
            observers: Observers::default(),
            seen_files: Mutex::default(),
            started: OnceCell::new(),
            start_reason: OnceLock::new(),
            has_plugin_prompt: false.into(),
            on_plugin_prompt: Notify::new(),
            plugin_prompts_in_a_row: 0.into(),
            keeps_allowance: false.into(),
            late_commands: Mutex::default(),
        });
        match lane.gear().problems.first() {
            Some(problem) if !loadout.lacks_plugins => return Err(Error::Invalid(problem.clone())),
            _ => lane.gear().problems.iter().for_each(|problem| lane.shared.options.warn(problem.clone())),
        }
        lane.wire();
        Ok(lane)
    }

    fn wire(&self) {
        self.agent.configure(|setup| {
            setup.tracer = self.shared.tracer().clone();
            setup.provider = Arc::new(requests::Router(self.me.clone()));
            setup.hooks.push(Arc::new(GuardCheck(Arc::downgrade(&self.shared))));
            setup.hooks.push(Arc::new(hooks::PluginHooks(self.me.clone())));
            setup.hooks.extend(self.shared.options.hooks.iter().cloned());
        });
        self.apply_settings();
        self.recall_loaded_tools();
        let me = self.me.clone();
        self.agent.subscribe(Arc::new(move |events| me.upgrade().iter().for_each(|lane| lane.observe(events))));
        self.shared.join(self.me.clone());
        // A service may have offered more since the gear was made.
        if self.shared.services.are_kept() {
            self.refit();
        }
    }

    pub fn history(&self) -> &History {
        &self.rewinder.history
    }

    /// Call this once the lane goes on from another entry.
    pub fn moved(&self, hold: Hold) -> Result<()> {
        self.seen_files.lock().unwrap().take();
        Ok(hold.moved()?)
    }

    pub fn gear(&self) -> Arc<Gear> {
        self.gear.read().unwrap().clone()
    }

    fn adjustments(&self) -> MutexGuard<'_, Adjustments> {
        self.adjustments.lock().unwrap()
    }

    /// `pattern` is as `--model` takes it.
    pub fn find_model(&self, pattern: &str) -> Result<(Arc<Model>, Thinking)> {
        let loadout = &self.gear().loadout;
        let choice = loadout.registry.choose(None, pattern)?;
        loadout.registry.check_key(&choice.model).map_err(Error::Invalid)?;
        loadout.check_adapter(&choice.model)?;
        let thinking = self.thinking(&choice.model, choice.thinking.unwrap_or(self.agent.setup().thinking.level));
        Ok((Arc::new(choice.model), thinking))
    }

    pub fn thinking(&self, model: &Model, wanted: ThinkingLevel) -> Thinking {
        let level = model.nearest_level(wanted);
        let budget = self.gear().loadout.config.settings.thinking_budgets.get(&level).copied();
        Thinking { level, budget_tokens: budget.unwrap_or(level.default_budget()) }
    }

    pub fn select(&self, model: Arc<Model>, thinking: Thinking) -> Result<()> {
        let before = self.agent.setup();
        self.history().record_choice(&model, thinking.level)?;
        self.agent.configure(|setup| (setup.model, setup.thinking) = (model.clone(), thinking));
        if thinking.level != before.thinking.level {
            self.agent.emit(Event::ThinkingLevelChanged { level: thinking.level });
            self.announce(
                "thinking_level_select",
                || json!({"level": thinking.level, "previousLevel": before.thinking.level}),
            );
        }
        if model.reference() != before.model.reference() {
            self.announce(
                "model_select",
                || json!({"model": model.reference(), "previousModel": before.model.reference()}),
            );
        }
        Ok(())
    }
}

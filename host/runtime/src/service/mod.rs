//! Plugins that stay running: starting and stopping them, asking them, and what they offer.

mod registry;
mod running;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pinion_agent::Tool;
use pinion_types::Object;
use registry::Registry;
use running::RunningService;
pub(crate) use running::{Inbox, InboxItem, Request, Runner};
use serde::Deserialize;

use crate::{CommandEntry, FlagEntry, Plugin};

/// Tools and commands from one source. `wit/service.wit` documents the fields.
#[expect(missing_docs, reason = "the contract documents them")]
pub struct Group {
    pub plugin: Arc<Plugin>,
    pub name: String,
    pub description: String,
    pub instructions: String,
    pub tools: Vec<RegisteredTool>,
    pub commands: Vec<CommandEntry>,
    pub needs: Vec<String>,
    pub hears: Vec<String>,
    pub additions: Additions,
    pub is_loading: bool,
}

/// A tool of a [`Group`].
#[expect(missing_docs, reason = "the contract documents them")]
pub struct RegisteredTool {
    pub tool: Arc<dyn Tool>,
    pub is_deferred: bool,
    pub extra: Option<String>,
}

/// A script's flags, resources and providers. `wit/service.wit` documents the fields.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[expect(missing_docs, reason = "the contract documents them")]
pub struct Additions {
    pub flags: Vec<FlagEntry>,
    pub skills: Vec<PathBuf>,
    pub prompts: Vec<PathBuf>,
    pub providers: BTreeMap<String, RegisteredProvider>,
}

impl Additions {
    /// Whether a session has to read its models or its resources again for them.
    pub fn need_reload(&self) -> bool {
        !self.skills.is_empty() || !self.prompts.is_empty() || !self.providers.is_empty()
    }
}

/// A script's provider, as in `models.json`. No value names a variable or a command.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[expect(missing_docs, reason = "the manual documents them")]
pub struct RegisteredProvider {
    pub models: Vec<Object>,
    pub api_key: Option<String>,
    pub auth_header: bool,
    pub is_served: bool,
    pub headers: BTreeMap<String, String>,
}

/// The services of one session. Dropping it stops them at once.
pub struct Services {
    registry: Arc<Registry>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// A service is the session's, whichever lane or child agent happens to start it.
    runner: Option<Runner>,
    running: Vec<RunningService>,
    /// The retired services that still finish their requests.
    retired: Vec<tokio_util::task::AbortOnDropHandle<()>>,
}

impl Services {
    /// `on_change` is called when the groups have changed, before anybody who waits for that goes on.
    pub fn new(on_change: impl Fn() + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { registry: Arc::new(Registry::new(Box::new(on_change))), state: Mutex::default() })
    }

    /// Retires all but `wanted`, and starts those of them that have work.
    pub(crate) fn run_only(&self, wanted: &[&Arc<Plugin>], runner: Runner, has_work: impl Fn(&Plugin) -> bool) {
        self.retire(|service| !wanted.iter().any(|plugin| Arc::ptr_eq(plugin, &service.plugin)));
        let state = &mut *self.state.lock().unwrap();
        let runner = state.runner.insert(runner);
        for plugin in wanted {
            match state.running.iter().find(|service| Arc::ptr_eq(plugin, &service.plugin)) {
                Some(service) => service.post(InboxItem::Reloaded),
                None if has_work(plugin) => state.running.push(RunningService::start(plugin, runner, &self.registry)),
                None => {}
            }
        }
    }

    /// Calls `send` with the plugin's service, which is started if need be. `fallback` starts it outside a session.
    pub(crate) fn with_running<T>(
        &self,
        plugin: &Arc<Plugin>,
        fallback: &Runner,
        send: impl FnOnce(&RunningService) -> T,
    ) -> T {
        // A tool from before a reload is served by the version that runs now.
        let is_it = |service: &RunningService| service.plugin.name() == plugin.name();
        self.retire(|service| is_it(service) && service.has_ended());
        let State { runner, running, .. } = &mut *self.state.lock().unwrap();
        let index = running.iter().position(is_it).unwrap_or_else(|| {
            running.push(RunningService::start(plugin, runner.as_ref().unwrap_or(fallback), &self.registry));
            running.len() - 1
        });
        send(&running[index])
    }

    /// Starts a new version beside the old, which `reconcile` then retires. Returns whether it has got ready.
    pub async fn start_replacement(&self, plugin: &Arc<Plugin>) -> bool {
        let is_it = |service: &RunningService| Arc::ptr_eq(&service.plugin, plugin);
        {
            let State { runner, running, .. } = &mut *self.state.lock().unwrap();
            let Some(runner) = runner else { return true };
            running.push(RunningService::start(plugin, runner, &self.registry));
        }
        self.scripts_ready().await;
        self.retire(|service| is_it(service) && service.has_ended());
        self.state.lock().unwrap().running.iter().any(is_it)
    }

    /// Waits until each script has loaded or failed. No call may go by before its guard is known.
    pub async fn scripts_ready(&self) {
        self.registry.until(|_, status| status.is_ready || !status.is_script).await;
    }

    /// The names of the scripts that have not loaded yet.
    pub fn loading(&self) -> Vec<String> {
        let running = &self.state.lock().unwrap().running;
        running.iter().filter(|it| self.registry.is_starting(it.id)).map(|it| it.plugin.name().into()).collect()
    }

    /// A sentence that names the plugin, if it has failed before it was ready.
    pub fn failure_to_start(&self, plugin: &Arc<Plugin>) -> Option<String> {
        let running = &self.state.lock().unwrap().running;
        self.registry.failure(running.iter().find(|service| Arc::ptr_eq(&service.plugin, plugin))?.id)
    }

    /// Whether `reconcile` has been called since they were last stopped.
    pub fn is_active(&self) -> bool {
        self.state.lock().unwrap().runner.is_some()
    }

    fn retire(&self, is_unwanted: impl Fn(&RunningService) -> bool) {
        let running: Vec<_> =
            self.state.lock().unwrap().running.extract_if(.., |service| is_unwanted(service)).collect();
        let tasks: Vec<_> = running.into_iter().filter_map(RunningService::retire).collect();
        let retired = &mut self.state.lock().unwrap().retired;
        retired.retain(|task| !task.is_finished());
        retired.extend(tasks);
    }

    /// Lets them end in good order.
    pub async fn stop(&self) {
        self.state.lock().unwrap().runner = None;
        self.retire(|_| true);
        let retired = std::mem::take(&mut self.state.lock().unwrap().retired);
        _ = tokio::time::timeout(running::SHUTDOWN_TIMEOUT, futures::future::join_all(retired)).await;
    }

    /// What they offer now.
    pub fn groups(&self) -> Vec<Arc<Group>> {
        self.registry.groups()
    }

    /// Waits until each has said that it is ready. Compiling it is not counted against `timeout`.
    pub async fn ready(&self, timeout: Duration) {
        self.registry.until(|_, status| status.is_linked).await;
        if tokio::time::timeout(timeout, self.registry.until(|_, status| status.is_ready)).await.is_err() {
            // Only one prompt is to wait for a service that never says that it is ready.
            self.registry.edit(|all| all.values_mut().for_each(|status| status.is_ready |= !status.is_script));
        }
    }

    /// Waits until none of these groups is loading, or none at all.
    pub fn settled(&self, names: Option<Vec<String>>) -> impl Future<Output = ()> + use<> {
        let is_awaited = move |group: &Arc<Group>| {
            group.is_loading && names.as_ref().is_none_or(|names| names.contains(&group.name))
        };
        self.registry.until(move |_, status| !status.groups.iter().any(&is_awaited))
    }
}

//! Plugins that stay running: starting and stopping them, asking them, and what they offer.

mod additions;
mod board;
mod run;

use std::sync::{Arc, Mutex};
use std::time::Duration;

pub use additions::{Additions, OfferedProvider};
use board::Board;
use pinion_agent::{Progress, Tool};
use pinion_types::ToolOutput;
pub use run::Responder;
use run::Run;
pub(crate) use run::{CallIds, Desk, Letter};

use crate::bindings::wit::inbox::Task;
use crate::instance::Caller;
use crate::{CommandEntry, Environment, Plugin, Right};

/// Tools and commands from one source. `wit/service.wit` documents the fields.
#[expect(missing_docs, reason = "the contract documents them")]
pub struct Group {
    pub plugin: Arc<Plugin>,
    pub name: String,
    pub description: String,
    pub instructions: String,
    pub tools: Vec<Offered>,
    pub commands: Vec<CommandEntry>,
    pub needs: Vec<String>,
    pub hears: Vec<String>,
    pub additions: Additions,
    pub is_loading: bool,
}

/// A tool of a [`Group`].
#[expect(missing_docs, reason = "the contract documents them")]
pub struct Offered {
    pub tool: Arc<dyn Tool>,
    pub is_deferred: bool,
    pub extra: Option<String>,
}

/// The services of one session. Dropping it stops them at once.
pub struct Services {
    board: Arc<Board>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// A service is the session's, whichever lane or child agent happens to start it.
    home: Option<Arc<Environment>>,
    runs: Vec<Run>,
    /// Those that still finish what they were asked.
    retired: Vec<tokio_util::task::AbortOnDropHandle<()>>,
}

impl Services {
    /// `on_change` is called when the groups have changed, before anybody who waits for that goes on.
    pub fn new(on_change: impl Fn() + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { board: Arc::new(Board::new(on_change)), state: Mutex::default() })
    }

    /// Runs the services among `plugins`, and retires any other. One with no endpoint to open waits for a request.
    pub fn keep<'a>(&self, plugins: impl Iterator<Item = &'a Arc<Plugin>>, home: &Arc<Environment>) {
        let wanted: Vec<_> = plugins.filter(|plugin| plugin.manifest().service).collect();
        self.retire(|run| !wanted.iter().any(|plugin| Arc::ptr_eq(plugin, &run.plugin)));
        let mut state = self.state.lock().unwrap();
        state.home = Some(home.clone());
        for plugin in wanted {
            match state.runs.iter().find(|run| Arc::ptr_eq(plugin, &run.plugin)) {
                Some(run) => run.post(Letter::Reloaded),
                None if has_work(plugin, home) => state.runs.push(Run::start(plugin, home, &self.board)),
                None => {}
            }
        }
    }

    /// Starts a new version beside the old, which `keep` then retires. Returns whether it has got ready.
    pub async fn try_out(&self, plugin: &Arc<Plugin>) -> bool {
        let is_it = |run: &Run| Arc::ptr_eq(&run.plugin, plugin);
        {
            let State { home, runs, .. } = &mut *self.state.lock().unwrap();
            let Some(home) = home else { return true };
            runs.push(Run::start(plugin, home, &self.board));
        }
        self.scripts_ready().await;
        self.retire(|run| is_it(run) && run.has_ended());
        self.state.lock().unwrap().runs.iter().any(is_it)
    }

    /// Waits until each script has loaded or failed. No call may go by before its guard is known.
    pub async fn scripts_ready(&self) {
        self.board.until(|standing| standing.is_ready || !standing.is_script).await;
    }

    /// A sentence that names the plugin, if it has failed before it was ready.
    pub fn failure_to_start(&self, plugin: &Arc<Plugin>) -> Option<String> {
        self.state.lock().unwrap().runs.iter().find(|run| Arc::ptr_eq(&run.plugin, plugin))?.failure_to_start()
    }

    /// Whether `keep` has been called since they were last stopped.
    pub fn are_kept(&self) -> bool {
        self.state.lock().unwrap().home.is_some()
    }

    fn retire(&self, is_unwanted: impl Fn(&Run) -> bool) {
        let runs: Vec<_> = self.state.lock().unwrap().runs.extract_if(.., |run| is_unwanted(run)).collect();
        let tasks: Vec<_> = runs.into_iter().filter_map(Run::retire).collect();
        let retired = &mut self.state.lock().unwrap().retired;
        retired.retain(|task| !task.is_finished());
        retired.extend(tasks);
    }

    /// Lets them end in good order.
    pub async fn stop(&self) {
        self.state.lock().unwrap().home = None;
        self.retire(|_| true);
        let retired = std::mem::take(&mut self.state.lock().unwrap().retired);
        _ = tokio::time::timeout(run::GRACE, futures::future::join_all(retired)).await;
    }

    /// What they offer now.
    pub fn groups(&self) -> Vec<Arc<Group>> {
        self.board.groups()
    }

    /// Waits until each has said that it is ready. Compiling it is not counted against `patience`.
    pub async fn ready(&self, patience: Duration) {
        self.board.until(|standing| standing.is_linked).await;
        if tokio::time::timeout(patience, self.board.until(|standing| standing.is_ready)).await.is_err() {
            self.board.give_up_waiting();
        }
    }

    /// Waits until none of these groups is loading, or none at all.
    pub fn settled(&self, names: Option<Vec<String>>) -> impl Future<Output = ()> + use<> {
        let is_awaited = move |group: &Arc<Group>| {
            group.is_loading && names.as_ref().is_none_or(|names| names.contains(&group.name))
        };
        self.board.until(move |standing| !standing.groups.iter().any(&is_awaited))
    }
}

fn has_work(plugin: &Plugin, home: &Environment) -> bool {
    let Some(list) = &plugin.manifest().endpoints else { return plugin.manifest().runs.is_empty() };
    let listing = home.endpoints.as_ref().filter(|_| plugin.may(Right::Endpoints, list)).map(|all| all.listing(list));
    listing.is_some_and(|listing| {
        !listing.problems.is_empty() || listing.endpoints.iter().any(|endpoint| endpoint.is_enabled)
    })
}

impl Caller {
    /// Starts the service if it is not running. An error is a sentence that names the plugin.
    pub(crate) async fn ask_service(
        &self,
        name: String,
        task: Task,
        ids: CallIds,
        progress: Progress,
    ) -> Result<ToolOutput, String> {
        let plugin = &self.plugin.manifest().name;
        let services = self.environment.services.upgrade();
        let services = services.ok_or_else(|| format!("The plugin {plugin} is a service, which needs a session."))?;
        services.retire(|run| run.plugin.manifest().name == *plugin && run.has_ended());
        let asking = {
            let State { home, runs, .. } = &mut *services.state.lock().unwrap();
            // A tool from before a reload is served by the version that runs now.
            let index = runs.iter().position(|run| run.plugin.manifest().name == *plugin).unwrap_or_else(|| {
                runs.push(Run::start(&self.plugin, home.as_ref().unwrap_or(&self.environment), &services.board));
                runs.len() - 1
            });
            let overdue = runs[index].overdue(self.environment.limits);
            let (is_hook, answer) = (self.is_hook, runs[index].ask(name, task, ids, progress));
            async move {
                tokio::select! {
                    biased;
                    answer = answer => answer,
                    reason = overdue, if is_hook => Err(format!("The plugin {plugin} failed: {reason}.")),
                }
            }
        };
        drop(services);
        self.traced(asking).await
    }
}

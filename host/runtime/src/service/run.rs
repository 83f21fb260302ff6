//! One instance of a service, from its start to its end.

use std::sync::Arc;
use std::time::Duration;

use pinion_agent::Progress;
use pinion_types::ToolOutput;
use tokio::sync::{Mutex, mpsc, watch};
use tokio_util::task::AbortOnDropHandle;

use super::Group;
use super::board::{Board, Standing};
use crate::bindings::service::ServicePluginPre;
use crate::bindings::wit::inbox::Task;
use crate::exports::output;
use crate::instance::Caller;
use crate::limits::Dialogs;
use crate::{Environment, Limits, Nesting, Notice, Plugin};

/// How long a service has to end, once nobody can ask it any more. The contract asks for two seconds, but to stop
/// an MCP server in good order can take four.
pub(super) const GRACE: Duration = Duration::from_secs(5);
/// How long a script has to get ready, unless it is asking the user.
const LOADING_MS: u64 = 30_000;

/// Both are none unless the task is a call.
#[derive(Default)]
pub(crate) struct CallIds {
    pub id: Option<String>,
    pub parent: Option<String>,
}

pub(crate) enum Letter {
    Request { name: String, task: Task, ids: CallIds, responder: Responder, nesting: Nesting },
    Reloaded,
}

/// Where the answer to a request goes.
#[derive(Clone)]
pub struct Responder {
    pub(crate) progress: Progress,
    pub(crate) result: mpsc::Sender<ToolOutput>,
}

/// The service's side.
pub(crate) struct Desk {
    letters: Mutex<mpsc::UnboundedReceiver<Letter>>,
    board: Arc<Board>,
    id: u64,
    pub dialogs: Dialogs,
}

impl Desk {
    pub async fn next(&self) -> Option<Letter> {
        let mut letters = self.letters.lock().await;
        loop {
            match letters.recv().await {
                Some(Letter::Request { responder, .. }) if responder.result.is_closed() => {}
                letter => return letter,
            }
        }
    }

    pub fn change(&self, change: impl FnOnce(&mut Standing)) {
        self.board.change(self.id, change);
    }
}

/// The host's side. Each request holds a copy of both channels, so a service that is retired finishes those first.
pub(super) struct Run {
    pub plugin: Arc<Plugin>,
    letters: mpsc::UnboundedSender<Letter>,
    /// Why it has ended.
    end: watch::Receiver<Option<String>>,
    board: Arc<Board>,
    id: u64,
    dialogs: Dialogs,
    task: AbortOnDropHandle<()>,
}

impl Run {
    pub fn start(plugin: &Arc<Plugin>, home: &Arc<Environment>, board: &Arc<Board>) -> Self {
        let ((letters, received), (ending, end)) = (mpsc::unbounded_channel(), watch::channel(None));
        let (id, dialogs) = (board.add(plugin.script().is_some()), Dialogs::default());
        let desk = Arc::new(Desk { letters: received.into(), board: board.clone(), id, dialogs: dialogs.clone() });
        let caller = Caller { desk: Some(desk.clone()), ..Caller::new(plugin, home) };
        let task = tokio::spawn(async move {
            let overdue = async {
                ending.closed().await;
                tokio::time::sleep(GRACE).await;
            };
            let outcome = tokio::select! {
                outcome = serve(&caller, &desk) => outcome,
                () = overdue => return,
            };
            if let Err(reason) = &outcome {
                (caller.environment.notices)(Notice::Warning(reason.clone()));
            }
            let ended = || format!("The plugin {} has ended.", caller.plugin.manifest().name);
            ending.send_replace(Some(outcome.clone().err().unwrap_or_else(ended)));
            // Its tools stay, since a call of one is what starts it again.
            desk.change(|standing| {
                standing.failure = outcome.err().filter(|_| !standing.is_ready);
                (standing.is_linked, standing.is_ready) = (true, true);
                standing.groups.retain(|group: &Arc<Group>| !group.is_loading);
            });
        });
        Self {
            plugin: plugin.clone(),
            letters,
            end,
            board: board.clone(),
            id,
            dialogs,
            task: AbortOnDropHandle::new(task),
        }
    }

    pub fn has_ended(&self) -> bool {
        self.end.borrow().is_some()
    }

    pub fn failure_to_start(&self) -> Option<String> {
        self.board.failure(self.id)
    }

    /// Returns once a hook has taken too long.
    pub fn overdue(&self, limits: Limits) -> impl Future<Output = wasmtime::Error> + use<> {
        let dialogs = self.dialogs.clone();
        async move { dialogs.overdue(limits).await }
    }

    pub fn post(&self, letter: Letter) {
        _ = self.letters.send(letter);
    }

    pub fn ask(
        &self,
        name: String,
        task: Task,
        ids: CallIds,
        progress: Progress,
    ) -> impl Future<Output = Result<ToolOutput, String>> + use<> {
        let ((result, mut answer), held, mut end) = (mpsc::channel(1), self.letters.clone(), self.end.clone());
        let (responder, nesting) = (Responder { progress, result }, Nesting::current());
        self.post(Letter::Request { name, task, ids, responder, nesting });
        async move {
            let _held = held;
            let ended = async { end.wait_for(Option::is_some).await.ok().and_then(|reason| reason.clone()) };
            tokio::select! {
                biased;
                Some(output) = answer.recv() => Ok(output),
                reason = ended => Err(reason.unwrap_or_else(|| "The plugin was stopped.".into())),
            }
        }
    }

    /// Takes back what it offers. Returns its task, unless that is still compiling and nobody waits for it.
    pub fn retire(self) -> Option<AbortOnDropHandle<()>> {
        (self.board.remove(self.id) || self.letters.strong_count() > 1).then_some(self.task)
    }
}

async fn serve(caller: &Caller, desk: &Desk) -> Result<(), String> {
    _ = caller.plugin.prepare().await;
    desk.change(|standing| standing.is_linked = true);
    let done = caller.call(|mut store, linked| {
        Box::pin(async move {
            let plugin = ServicePluginPre::new(linked)?.instantiate_async(&mut store).await?;
            store.run_concurrent(async |store| plugin.pinion_plugin_service().call_run(store).await).await?
        })
    });
    let (name, limits) = (&caller.plugin.manifest().name, Limits { hook_ms: LOADING_MS, ..Limits::default() });
    let stalled = async {
        tokio::select! {
            () = desk.board.ready(desk.id) => std::future::pending().await,
            _ = desk.dialogs.overdue(limits) => format!("{name} did not load in {} s.", LOADING_MS / 1000),
        }
    };
    tokio::select! {
        done = done => done?.map_err(|reason| format!("{name}: {}", output::reason(reason))),
        reason = stalled, if caller.plugin.script().is_some() => Err(reason),
    }
}

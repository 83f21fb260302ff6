//! One instance of a service, from its start to its end.

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use pinion_agent::Progress;
use pinion_types::ToolOutput;
use tokio::sync::{Mutex, mpsc, watch};
use tokio_util::task::AbortOnDropHandle;

use super::registry::{Registry, Status};
use crate::bindings::wit::inbox::Task;
use crate::limits::Dialogs;
use crate::{Nesting, Plugin};

/// How long a service has to end, once nobody can ask it any more. The contract asks for two seconds, but to stop
/// an MCP server in good order can take four.
pub(super) const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(5);

/// Runs a plugin's service until it ends. An error is a sentence that names the plugin.
pub(crate) type Runner = Box<dyn Fn(&Arc<Plugin>, Arc<Inbox>) -> BoxFuture<'static, Result<(), String>> + Send + Sync>;

/// What a service is asked to do. It has an `id` and a `parent` only if the task is a call.
pub(crate) struct Request {
    pub name: String,
    pub task: Task,
    pub id: Option<String>,
    pub parent: Option<String>,
    pub progress: Progress,
    /// Takes every update in place of `progress`, which keeps only the last.
    pub updates: Option<mpsc::UnboundedSender<ToolOutput>>,
}

impl Request {
    pub fn new(name: &str, task: Task) -> Self {
        Self { name: name.into(), task, id: None, parent: None, progress: Progress::default(), updates: None }
    }
}

pub(crate) enum InboxItem {
    Request { request: Request, result: mpsc::Sender<ToolOutput>, nesting: Nesting },
    Reloaded,
}

/// The service's side.
pub(crate) struct Inbox {
    items: Mutex<mpsc::UnboundedReceiver<InboxItem>>,
    registry: Arc<Registry>,
    id: u64,
    pub dialogs: Dialogs,
}

impl Inbox {
    pub async fn next(&self) -> Option<InboxItem> {
        let mut items = self.items.lock().await;
        loop {
            match items.recv().await {
                Some(InboxItem::Request { result, .. }) if result.is_closed() => {}
                item => return item,
            }
        }
    }

    /// Waits until the service is ready, or gone.
    pub async fn ready(&self) {
        self.registry.until(|id, status| id != self.id || status.is_ready).await;
    }

    /// Changes the service's status, unless it has been retired.
    pub fn change(&self, change: impl FnOnce(&mut Status)) {
        self.registry.edit(|all| all.get_mut(&self.id).map(change));
    }
}

/// The host's side. Each request holds a copy of both channels, so a service that is retired finishes those first.
pub(crate) struct RunningService {
    pub plugin: Arc<Plugin>,
    items: mpsc::UnboundedSender<InboxItem>,
    /// Why it has ended.
    end: watch::Receiver<Option<String>>,
    registry: Arc<Registry>,
    pub(super) id: u64,
    pub dialogs: Dialogs,
    task: AbortOnDropHandle<()>,
}

impl RunningService {
    pub(super) fn start(plugin: &Arc<Plugin>, runner: &Runner, registry: &Arc<Registry>) -> Self {
        let ((items, received), (ending, end)) = (mpsc::unbounded_channel(), watch::channel(None));
        let (id, dialogs) = (registry.add(plugin.script().is_some()), Dialogs::default());
        let inbox =
            Arc::new(Inbox { items: received.into(), registry: registry.clone(), id, dialogs: dialogs.clone() });
        let (serving, name) = (runner(plugin, inbox.clone()), plugin.name().to_owned());
        let task = tokio::spawn(async move {
            let overdue = async {
                ending.closed().await;
                tokio::time::sleep(SHUTDOWN_TIMEOUT).await;
            };
            let outcome = tokio::select! {
                outcome = serving => outcome,
                () = overdue => return,
            };
            let reason = outcome.clone().err().unwrap_or_else(|| format!("The plugin {name} has exited."));
            ending.send_replace(Some(reason));
            // Its tools stay, since a call of one is what starts it again.
            inbox.change(|status| {
                status.failure = outcome.err().filter(|_| !status.is_ready);
                (status.is_linked, status.is_ready) = (true, true);
                status.groups.retain(|group| !group.is_loading);
            });
        });
        let (plugin, registry) = (plugin.clone(), registry.clone());
        Self { plugin, items, end, registry, id, dialogs, task: AbortOnDropHandle::new(task) }
    }

    pub fn has_ended(&self) -> bool {
        self.end.borrow().is_some()
    }

    pub fn post(&self, item: InboxItem) {
        _ = self.items.send(item);
    }

    pub fn ask(&self, request: Request) -> impl Future<Output = Result<ToolOutput, String>> + use<> {
        let ((result, mut answer), held, mut end) = (mpsc::channel(1), self.items.clone(), self.end.clone());
        self.post(InboxItem::Request { request, result, nesting: Nesting::current() });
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
        let is_linked = self.registry.edit(|all| all.remove(&self.id)).is_some_and(|status| status.is_linked);
        (is_linked || self.items.strong_count() > 1).then_some(self.task)
    }
}

//! Keeps screens informed of the session's status.

use std::sync::Arc;
use std::time::Duration;

use pinion::types::{UserMessage, text_of};
use pinion::{AgentSession, Mirror};
use tokio::sync::watch;

use super::{Driver, listings};
use crate::{HistoryChange, Offers, Record, RemoteStatus, Status};

/// Working a status out reads all of the context, so events that come fast share one.
const PUBLISH_INTERVAL: Duration = Duration::from_millis(25);
/// A summary's progress and a command's start cause no event.
const BUSY_POLL_INTERVAL: Duration = Duration::from_millis(500);
const QUEUED_CHARS: usize = 300;

#[derive(Default)]
pub(super) struct Published {
    status: Option<Arc<Status>>,
    reloads: Option<watch::Receiver<()>>,
}

impl Driver {
    /// Sends what has changed.
    pub fn publish(&self) {
        if !self.dialogs.has_screens() {
            return;
        }
        let (session, sink, published) = (self.session(), &self.dialogs.sink, &mut *self.published.borrow_mut());
        let status = status(&session, self.runs.get() > 0);
        if published.status.as_deref() != Some(&status) {
            sink.record(Record::Status(published.status.insert(status.into()).clone()));
            self.flags.stale.notify_one();
        }
        if published.reloads.as_ref().is_none_or(|reloads| reloads.has_changed().unwrap_or(false)) {
            published.reloads = Some(session.reloads());
            sink.record(Record::Offers(offers(&session).into()));
        }
    }

    pub fn publish_history(&self, change: HistoryChange) {
        self.publish();
        self.send_to_screens(|| Record::History { change, messages: self.session().messages() });
    }

    /// Publishes each change as it happens. It never returns.
    pub async fn keep_publishing(&self) {
        loop {
            self.publish();
            let (status, reloads) = {
                let published = self.published.borrow();
                (published.status.clone(), published.reloads.clone())
            };
            let (Some(status), Some(mut reloads)) = (status, reloads) else { return std::future::pending().await };
            tokio::time::sleep(PUBLISH_INTERVAL).await;
            let session = self.session();
            let is_polled = status.is_busy || !status.loading.is_empty();
            tokio::select! {
                () = self.flags.stale.notified() => {}
                Ok(()) = reloads.changed() => {}
                () = session.environment().jobs.changed.notified() => {}
                () = session.machine().changed() => {}
                () = session.agent().idle(), if status.is_busy => {}
                () = tokio::time::sleep(BUSY_POLL_INTERVAL), if is_polled => {}
            }
        }
    }
}

fn status(session: &AgentSession, is_running: bool) -> Status {
    let (agent, header, workspace) = (session.agent(), session.header(), session.workspace());
    let (setup, (steering, follow_up)) = (agent.setup(), agent.queued());
    let starts = |messages: Vec<UserMessage>| {
        let typed = messages.into_iter().filter(|message| !message.is_from_host());
        typed.map(|message| text_of(&message.content.0).chars().take(QUEUED_CHARS).collect()).collect()
    };
    let (name, spent, is_saved) =
        session.with_tree(|tree, _| (tree.name().ok().flatten(), tree.spent().unwrap_or_default(), tree.is_saved()));
    Status {
        session_id: header.id,
        location: session.location(),
        is_saved,
        parent_session: header.parent_session,
        name,
        git_branch: session.machine().git_branch(),
        workspace: workspace.to_string_lossy().into(),
        remote: Mirror::split(&workspace).map(|(name, path)| RemoteStatus {
            name,
            workspace: path.to_string_lossy().into(),
            is_connected: session.machine().is_connected(),
        }),
        model: setup.model.clone(),
        thinking_level: setup.thinking.level,
        is_busy: agent.is_busy(),
        is_running,
        can_continue: !agent.is_busy() && session.can_resume(),
        context_tokens: agent.context_tokens(),
        summary_tokens: agent.summary_tokens(),
        cost: spent.cost.total,
        sandbox: session.sandbox_mode().to_string(),
        running_jobs: session.environment().jobs.running(),
        foreground_commands: session.environment().jobs.in_foreground(),
        steering: starts(steering),
        follow_up: starts(follow_up),
        loading: session.loading(),
    }
}

fn offers(session: &AgentSession) -> Offers {
    let (plugins, files) = (session.plugins(), session.instruction_files());
    let names = |are_builtin| {
        let meant = plugins.iter().filter(|loaded| loaded.is_builtin == are_builtin);
        meant.map(|loaded| loaded.plugin.manifest().name.clone()).collect()
    };
    Offers {
        commands: listings::commands(session).unwrap_or_default(),
        builtin_plugins: names(true),
        added_plugins: names(false),
        instruction_files: files.iter().map(|path| path.to_string_lossy().as_ref().into()).collect(),
    }
}

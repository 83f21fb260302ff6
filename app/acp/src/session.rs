//! One open session.

use std::sync::Arc;

use agent_client_protocol::v1::schema::{self as acp, SessionId, SessionUpdate, StopReason};
use agent_client_protocol::{Error, ErrorCode, Result};
use pinion::{AgentSession, Options, types};
use pinion_headless::{Series, run_all, until_stopped};
use tokio::sync::{Mutex, watch};

use crate::editor::Editor;
use crate::error::failure;
use crate::prompt::PendingPrompt;
use crate::updates::Updates;
use crate::{commands, config_options};

pub struct EditorSession {
    pub id: SessionId,
    pub session: AgentSession,
    pub editor: Arc<Editor>,
    /// A prompt that comes during another waits for it.
    turn: Mutex<()>,
    cancels: watch::Sender<()>,
    is_released: watch::Sender<bool>,
}

impl EditorSession {
    pub fn open(options: Options, editor: Editor) -> pinion::Result<Self> {
        let editor = Arc::new(editor);
        let (to_stderr, to_editor) = (options.notices.clone(), editor.clone());
        let notices = Arc::new(move |notice| {
            to_editor.notice(&notice);
            to_stderr(notice);
        });
        let session = AgentSession::open(Options { ui: Some(editor.clone()), notices, ..options })?;
        let id = editor.session.get_or_init(|| session.header().id.into()).clone();
        let mut updates = Updates::new(editor.clone(), session.options());
        updates.calls.reserve_ids(&session.messages());
        let updates = std::sync::Mutex::new(updates);
        session.agent().subscribe(Arc::new(move |events| updates.lock().unwrap().follow(events)));
        let (cancels, is_released) = (watch::Sender::new(()), watch::Sender::new(false));
        Ok(Self { id, session, editor, turn: Mutex::default(), cancels, is_released })
    }

    /// Keeps the editor's commands and models up to date for as long as the session is open.
    pub async fn watch_reloads(&self) {
        let (mut reloads, mut is_released) = (self.session.reloads(), self.is_released.subscribe());
        self.editor.release_notices();
        self.send_commands();
        let watching = async {
            self.session.start().await;
            while reloads.changed().await.is_ok() {
                self.send_commands();
                self.send_config_options();
            }
        };
        tokio::select! {
            () = watching => {}
            _ = is_released.wait_for(|is_released| *is_released) => {}
        }
    }

    pub fn send_commands(&self) {
        self.editor.update(SessionUpdate::AvailableCommandsUpdate(commands::all(&self.session)));
    }

    fn send_config_options(&self) {
        self.editor
            .update(SessionUpdate::ConfigOptionUpdate(acp::ConfigOptionUpdate::new(config_options::of(&self.session))));
    }

    /// Sends the whole branch, with what a compaction has taken from the model.
    pub fn replay(&self) -> Result<()> {
        let mut updates = Updates::new(self.editor.clone(), self.session.options());
        self.session.with_tree(|tree, leaf| updates.replay(tree, leaf)).map_err(failure)?;
        self.send_usage();
        Ok(())
    }

    pub async fn prompt(&self, draft: PendingPrompt, request_cancelled: impl Future) -> Result<StopReason> {
        let mut cancels = self.cancels.subscribe();
        let mut cancelled = std::pin::pin!(async {
            tokio::select! {
                _ = cancels.changed() => {}
                _ = request_cancelled => {}
            }
        });
        let _turn = tokio::select! {
            biased;
            () = &mut cancelled => return Ok(StopReason::Cancelled),
            turn = self.turn.lock() => turn,
        };
        let choice = || (self.session.agent().setup().model.reference(), self.session.agent().setup().thinking.level);
        let (before, mut was_cancelled) = (choice(), false);
        let stop = async {
            cancelled.await;
            was_cancelled = true;
        };
        let series = until_stopped(&self.session, self.run(draft), stop).await;
        if choice() != before {
            self.send_config_options();
        }
        self.send_usage();
        series.filter(|_| !was_cancelled).map_or(Ok(StopReason::Cancelled), |series| self.stop_reason(series?))
    }

    async fn run(&self, draft: PendingPrompt) -> Result<Series> {
        let next =
            commands::run(&self.session, &self.editor, draft.finish(&self.session).await?).await.map_err(failure)?;
        run_all(&self.session, Vec::from_iter(next)).await.map_err(failure)
    }

    fn stop_reason(&self, Series { last, limit }: Series) -> Result<StopReason> {
        if let Some(limit) = limit {
            self.editor.say(&format!("{} Run /continue to resume.", self.session.explain(limit)));
            return Ok(StopReason::MaxTurnRequests);
        }
        let Some(last) = last else { return Ok(StopReason::EndTurn) };
        match (last.reply().stop_reason, &last.reply().error_message) {
            _ if last.aborted => Ok(StopReason::Cancelled),
            (_, Some(reason)) => Err(Error::new(ErrorCode::INTERNAL_ERROR, reason)),
            (types::StopReason::Length, _) => Ok(StopReason::MaxTokens),
            _ => Ok(StopReason::EndTurn),
        }
    }

    fn send_usage(&self) {
        let (agent, spent) = (self.session.agent(), self.session.with_tree(|tree, _| tree.spent()).ok());
        let usage = acp::UsageUpdate::new(agent.context_tokens(), agent.setup().model.context_window);
        self.editor
            .update(SessionUpdate::UsageUpdate(usage.cost(spent.map(|spent| acp::Cost::new(spent.cost.total, "USD")))));
    }

    /// Ends the prompt that runs, and those that wait.
    pub fn cancel(&self) {
        self.cancels.send_replace(());
    }

    /// Ends all work on the session.
    pub fn release(&self) {
        self.cancel();
        self.is_released.send_replace(true);
    }

    pub async fn close(&self) -> pinion::Result<()> {
        self.release();
        // Until `watch_reloads` returns, it keeps the session and so the lock on its file.
        self.is_released.closed().await;
        let _turn = self.turn.lock().await;
        self.session.close().await
    }
}

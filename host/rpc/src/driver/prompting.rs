//! Prompts, queued messages, and the runs that follow from them.

use std::cell::Cell;
use std::pin::pin;

use pinion::agent::Outcome;
use pinion::types::{Event, UserMessage, text_of};
use pinion::{AgentSession, CommandKind, Error, Result};
use serde_json::Value;

use super::{Driver, receipts};
use crate::answer::{Answer, Disposition};
use crate::{CutShort, Queue, Record, Typed};

/// What became of typed text.
enum Taken {
    Message(UserMessage),
    Nothing(Disposition),
}

/// Counts a run for as long as it is awaited.
struct Counted<'a>(&'a Cell<usize>);

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.update(|runs| runs - 1);
    }
}

fn is_plugins_command(session: &AgentSession, text: &str) -> bool {
    let name = text.strip_prefix('/').and_then(|typed| typed.split(char::is_whitespace).next());
    name.is_some_and(|name| {
        session
            .commands()
            .iter()
            .any(|command| command.name == name && matches!(command.kind, CommandKind::Plugin { .. }))
    })
}

pub(super) fn clear_queue(session: &AgentSession) -> Result<Answer> {
    let ((steering, follow_up), mut told) = (session.agent().clear_queues()?, Vec::new());
    let [steering, follow_up] = [steering, follow_up].map(|mut messages| {
        told.extend(messages.extract_if(.., |message| message.is_from_host()));
        messages.iter().map(|message| text_of(&message.content.0)).collect()
    });
    told.into_iter().try_for_each(|message| session.agent().steer(message))?;
    Ok(Answer::ClearQueue { steering, follow_up })
}

impl Driver {
    async fn interpret(&self, session: &AgentSession, typed: Typed, is_command: bool) -> Result<Taken> {
        let interpreting = async {
            // A command may wait for the user, and need not hold up what follows it.
            let _in_order = if is_command { None } else { Some(self.intake.lock().await) };
            if self.receipts.has(session, &typed)? {
                return Ok(Taken::Nothing(Disposition::Repeated));
            }
            if is_command && typed.resent == Some(true) {
                return Err(Error::Invalid(
                    "It is not known whether that command ran. Send it anew if it did not.".into(),
                ));
            }
            if is_command {
                self.receipts.add(&typed.key);
            }
            let (own_words, images) = (typed.own_words.as_deref(), typed.images.unwrap_or_default());
            let Some(message) = session.interpret_with_quotes(&typed.message, own_words, images).await? else {
                self.receipts.add(&typed.key);
                return Ok(Taken::Nothing(Disposition::Handled));
            };
            Ok(Taken::Message(receipts::marked(message, &typed.key)))
        };
        let mut interrupted = self.interrupted.subscribe();
        let interpreted = tokio::select! {
            biased;
            _ = interrupted.changed() => return Err(pinion::agent::Error::Aborted.into()),
            interpreted = self.unless_ending(interpreting) => interpreted?,
        };
        let Err(Error::Command { plugin, error }) = interpreted else { return interpreted };
        session.agent().emit(Event::ExtensionError { extension_path: plugin, event: "command".into(), error });
        Ok(Taken::Nothing(Disposition::Handled))
    }

    /// A prompt that starts a run has its response before that ends.
    pub(super) async fn prompt(
        &self,
        id: &Option<Value>,
        typed: Typed,
        queue: Option<Queue>,
    ) -> Result<Option<Answer>> {
        let (turn, key) = (self.turns.read().await, typed.key.clone());
        let is_command = is_plugins_command(&self.session(), &typed.message);
        // A command can change the session, which would wait for its turn to end.
        let kept = Some(turn).filter(|_| !is_command);
        let message = match self.interpret(&self.session(), typed, is_command).await? {
            Taken::Message(message) => message,
            Taken::Nothing(disposition) => return Ok(Some(Answer::Prompt { disposition })),
        };
        let _turn = match kept {
            Some(turn) => turn,
            None => self.turns.read().await,
        };
        let session = self.session();
        if let Some(queue) = queue.filter(|_| session.agent().is_busy()) {
            self.owes_run.set(true);
            return Ok(Some(Answer::Prompt { disposition: enqueue(&session, message, queue)? }));
        }
        let running = session.begin(message).map_err(|error| match error {
            Error::Agent(busy) => Error::Invalid(format!("{busy} To queue a prompt, give it a streamingBehavior.")),
            other => other,
        })?;
        self.receipts.add(&key);
        let (saved, mut running) =
            (self.heard.prompt_saved.notified(), pin!(self.see_through(async { running.await.map(Some) })));
        let has_ended = key.is_some()
            && tokio::select! {
                biased;
                () = saved => false,
                () = &mut running => true,
            };
        self.respond(id, Answer::Prompt { disposition: Disposition::Started });
        if !has_ended {
            running.await;
        }
        Ok(None)
    }

    pub(super) async fn queue(&self, session: &AgentSession, typed: Typed, queue: Queue) -> Result<Disposition> {
        if is_plugins_command(session, &typed.message) {
            return Err(Error::Invalid("A plugin's command cannot be queued. Send it as a prompt.".into()));
        }
        match self.interpret(session, typed, false).await? {
            Taken::Message(message) => enqueue(session, message, queue),
            Taken::Nothing(disposition) => Ok(disposition),
        }
    }

    pub(super) async fn go_on(&self, session: &AgentSession, id: &Option<Value>) -> Result<()> {
        drop(session.agent().hold()?);
        if !session.agent().can_resume() {
            return Err(Error::Invalid("The last run has finished, so there is nothing to go on with.".into()));
        }
        let running = self.see_through(session.resume());
        self.respond(id, Answer::Continue);
        running.await;
        Ok(())
    }

    pub(super) async fn abort(&self) {
        let session = self.session();
        self.owes_run.set(false);
        session.agent().abort();
        session.agent().idle().await;
    }

    pub async fn plugin_prompted(&self) {
        self.session().plugin_prompted().await;
    }

    /// Runs the prompts that came while the agent was held, and those that plugins have sent.
    pub async fn run_what_waits(&self) {
        // A change of session is about to drop them.
        let Ok(_turn) = self.turns.try_read() else { return };
        let session = self.session();
        let may_begin = || !session.agent().is_busy() && !*self.is_ending.borrow();
        while may_begin() && self.owes_run.take() && session.agent().has_queued() {
            self.see_through(session.resume()).await;
        }
        if may_begin() && session.has_plugin_prompts() {
            self.see_through(session.run_plugin_prompts()).await;
        }
    }

    /// The run counts from this call on. It was accepted, so it has no second response to fail in.
    fn see_through(&self, run: impl Future<Output = Result<Option<Outcome>>>) -> impl Future<Output = ()> {
        self.runs.update(|runs| runs + 1);
        let counted = Counted(&self.runs);
        self.publish();
        async move {
            let ended = run.await;
            drop(counted);
            self.heard.stale.notify_one();
            let record = match ended {
                Ok(Some(outcome)) if outcome.is_cut_short() => Record::CutShort(self.why_cut_short(&outcome)),
                Ok(_) => return,
                Err(error) => Record::Error { error: error.to_string() },
            };
            self.owes_run.set(false);
            self.publish();
            if self.dialogs.has_screens() || matches!(record, Record::Error { .. }) {
                self.dialogs.sink.record(record);
            }
        }
    }

    fn why_cut_short(&self, outcome: &Outcome) -> CutShort {
        match outcome.limit {
            _ if outcome.aborted => CutShort::Aborted,
            Some(limit) => CutShort::Limit { explanation: self.session().options().budget.explain(limit) },
            None => CutShort::Failed,
        }
    }

    /// For work that holds the agent. If it fails, what a user has typed meanwhile is theirs to take back.
    pub(super) async fn holding<T, E: Into<Error>>(
        &self,
        work: impl Future<Output = std::result::Result<T, E>>,
    ) -> Result<T> {
        self.heard.stale.notify_one();
        let done = work.await.map_err(Into::into);
        if done.is_err() && self.dialogs.has_screens() {
            self.owes_run.set(false);
        }
        done
    }
}

fn enqueue(session: &AgentSession, message: UserMessage, queue: Queue) -> Result<Disposition> {
    match queue {
        Queue::Steer => session.agent().steer(message),
        Queue::FollowUp => session.agent().follow_up(message),
    }?;
    Ok(Disposition::Queued)
}

//! Prompts, queued messages, and the runs that follow from them.

use std::sync::atomic::Ordering;

use pinion::types::{Event, UserMessage, text_of};
use pinion::{AgentSession, CommandKind, Error, Result};
use serde_json::Value;

use super::Driver;
use crate::answer::{Answer, Disposition};
use crate::{Queue, Record, Typed};

fn is_plugins_command(session: &AgentSession, text: &str) -> bool {
    let name = text.strip_prefix('/').and_then(|typed| typed.split(char::is_whitespace).next());
    name.is_some_and(|name| {
        session
            .commands()
            .iter()
            .any(|command| command.name == name && matches!(command.kind, CommandKind::Plugin { .. }))
    })
}

fn enqueue(session: &AgentSession, message: UserMessage, queue: Queue) -> Result<Disposition> {
    match queue {
        Queue::Steer => session.agent().steer(message),
        Queue::FollowUp => session.agent().follow_up(message),
    }?;
    Ok(Disposition::Queued)
}

pub(super) fn clear_queue(session: &AgentSession) -> Result<Answer> {
    let texts = |messages: Vec<UserMessage>| messages.iter().map(|message| text_of(&message.content.0)).collect();
    let (steering, follow_up) = session.agent().clear_queues()?;
    Ok(Answer::ClearQueue { steering: texts(steering), follow_up: texts(follow_up) })
}

impl Driver {
    /// `None` if a plugin has dealt with it.
    async fn interpret(&self, session: &AgentSession, Typed { message, images }: Typed) -> Result<Option<UserMessage>> {
        let interpreting = async {
            // A command may wait for the user, and need not hold up what follows it.
            let _in_order = if is_plugins_command(session, &message) { None } else { Some(self.intake.lock().await) };
            session.interpret(&message, images.unwrap_or_default()).await
        };
        match self.unless_ending(interpreting).await? {
            Err(Error::Command { plugin, error }) => {
                session.agent().emit(Event::ExtensionError { extension_path: plugin, event: "command".into(), error });
                Ok(None)
            }
            interpreted => interpreted,
        }
    }

    /// A prompt that starts a run has its response before that.
    pub(super) async fn prompt(
        &self,
        session: &AgentSession,
        id: &Option<Value>,
        typed: Typed,
        queue: Option<Queue>,
    ) -> Result<Option<Answer>> {
        let disposition = match (self.interpret(session, typed).await?, queue.filter(|_| session.agent().is_busy())) {
            (None, _) => Disposition::Handled,
            (Some(message), Some(queue)) => {
                self.owes_run.store(true, Ordering::Relaxed);
                enqueue(session, message, queue)?
            }
            (Some(message), None) => {
                let running = session.begin(message).map_err(|error| match error {
                    Error::Agent(busy) => {
                        Error::Invalid(format!("{busy} To queue a prompt, give it a streamingBehavior."))
                    }
                    other => other,
                })?;
                self.sink.record(Record::success(id.clone(), Answer::Prompt { disposition: Disposition::Started }));
                self.conclude(running.await.map(Some));
                return Ok(None);
            }
        };
        Ok(Some(Answer::Prompt { disposition }))
    }

    pub(super) async fn queue(&self, session: &AgentSession, typed: Typed, queue: Queue) -> Result<Disposition> {
        if is_plugins_command(session, &typed.message) {
            return Err(Error::Invalid("A plugin's command cannot be queued. Send it as a prompt.".into()));
        }
        self.interpret(session, typed)
            .await?
            .map_or(Ok(Disposition::Handled), |message| enqueue(session, message, queue))
    }

    pub(super) async fn abort(&self) {
        let session = self.session();
        self.owes_run.store(false, Ordering::Relaxed);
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
        while may_begin() && self.owes_run.swap(false, Ordering::Relaxed) && session.agent().has_queued() {
            self.conclude(session.resume().await);
        }
        if may_begin() {
            self.conclude(session.run_plugin_prompts().await);
        }
    }

    /// A run that was accepted has no second response to fail in.
    fn conclude(&self, ended: Result<Option<pinion::agent::Outcome>>) {
        if !ended.as_ref().is_ok_and(|outcome| outcome.as_ref().is_none_or(|outcome| !outcome.is_cut_short())) {
            self.owes_run.store(false, Ordering::Relaxed);
        }
        ended.err().into_iter().for_each(|error| self.sink.record(Record::Error { error: error.to_string() }));
    }
}

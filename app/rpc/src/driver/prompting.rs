//! Prompts, queued messages, and the runs that follow from them.

use std::cell::Cell;
use std::pin::pin;

use pinion::agent::Outcome;
use pinion::types::{Event, UserMessage, text_of};
use pinion::{AgentSession, CommandKind, Error, Result};
use serde_json::Value;

use super::{Driver, dedup};
use crate::answer::{Answer, Disposition};
use crate::{CutShort, Queue, Record, Typed};

/// What became of typed text.
enum Interpreted {
    Message(UserMessage),
    Nothing(Disposition),
}

/// Counts a run for as long as it is awaited.
struct RunGuard<'a>(&'a Cell<usize>);

impl Drop for RunGuard<'_> {
    fn drop(&mut self) {
        self.0.update(|runs| runs - 1);
    }
}

fn is_plugins_command(session: &AgentSession, text: &str) -> bool {
    let name = text.strip_prefix('/').and_then(|typed| typed.split(char::is_whitespace).next());
    let is_plugins = |kind: &CommandKind| matches!(kind, CommandKind::Plugin { .. });
    name.is_some_and(|name| session.commands().iter().any(|command| command.name == name && is_plugins(&command.kind)))
}

pub(super) fn clear_queue(session: &AgentSession) -> Result<Answer> {
    let ((steering, follow_up), mut from_host) = (session.agent().clear_queues()?, Vec::new());
    let [steering, follow_up] = [steering, follow_up].map(|mut messages| {
        from_host.extend(messages.extract_if(.., |message| message.is_from_host()));
        messages.iter().map(|message| text_of(&message.content.0)).collect()
    });
    from_host.into_iter().try_for_each(|message| session.agent().steer(message))?;
    Ok(Answer::ClearQueue { steering, follow_up })
}

/// The plugins' flags that a prompt sets for its own run.
fn run_flags(typed: &Typed) -> Vec<(&'static str, String)> {
    let flags = [("until", typed.until.clone()), ("output-schema", typed.output_schema.as_ref().map(Value::to_string))];
    flags.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

fn refuse_flags(flags: &[(&str, String)]) -> Result<()> {
    let problem = "until and outputSchema need a prompt that starts a run: no command, and none that is queued.";
    if flags.is_empty() { Ok(()) } else { Err(Error::Invalid(problem.into())) }
}

impl Driver {
    async fn interpret(&self, session: &AgentSession, typed: Typed, is_command: bool) -> Result<Interpreted> {
        let interpreting = async {
            // A command may wait for the user, and need not hold up what follows it.
            let _in_order = if is_command { None } else { Some(self.prompt_order.lock().await) };
            if self.seen_keys.has(session, &typed)? {
                return Ok(Interpreted::Nothing(Disposition::Repeated));
            }
            if is_command && typed.resent == Some(true) {
                let problem = "It is not known whether that command ran. Send it again if it did not.";
                return Err(Error::Invalid(problem.into()));
            }
            if is_command {
                self.seen_keys.add(&typed.key);
            }
            let (own_words, images) = (typed.own_words.as_deref(), typed.images.unwrap_or_default());
            let Some(message) = session.interpret_with_quotes(&typed.message, own_words, images).await? else {
                self.seen_keys.add(&typed.key);
                return Ok(Interpreted::Nothing(Disposition::Handled));
            };
            Ok(Interpreted::Message(dedup::with_key(message, &typed.key)))
        };
        let mut interrupted = self.interrupted.subscribe();
        let interpreted = tokio::select! {
            biased;
            _ = interrupted.changed() => return Err(pinion::agent::Error::Aborted.into()),
            interpreted = self.unless_ending(interpreting) => interpreted?,
        };
        let Err(Error::Command { plugin, error }) = interpreted else { return interpreted };
        session.agent().emit(Event::ExtensionError { extension_path: plugin, event: "command".into(), error });
        Ok(Interpreted::Nothing(Disposition::Handled))
    }

    /// A prompt that starts a run has its response before that ends.
    pub async fn prompt(&self, id: &Option<Value>, typed: Typed, queue: Option<Queue>) -> Result<Option<Answer>> {
        let (turn, key) = (self.turns.read().await, typed.key.clone());
        let is_command = is_plugins_command(&self.session(), &typed.message);
        let flags = run_flags(&typed);
        if is_command {
            refuse_flags(&flags)?;
        }
        if let Some((name, _)) = flags.iter().find(|(name, _)| !self.session().has_plugin_flag(name)) {
            return Err(Error::Invalid(format!("The plugin {name} is disabled. Run `pinion enable {name}`.")));
        }
        // A command can change the session, which would wait for its turn to end.
        let kept = Some(turn).filter(|_| !is_command);
        let message = match self.interpret(&self.session(), typed, is_command).await? {
            Interpreted::Message(message) => message,
            Interpreted::Nothing(disposition) => return Ok(Some(Answer::Prompt { disposition })),
        };
        let _turn = match kept {
            Some(turn) => turn,
            None => self.turns.read().await,
        };
        let session = self.session();
        if let Some(queue) = queue.filter(|_| session.agent().is_busy()) {
            refuse_flags(&flags)?;
            self.needs_run.set(true);
            return Ok(Some(Answer::Prompt { disposition: enqueue(&session, message, queue)? }));
        }
        let running = session.begin(message).map_err(|error| match error {
            Error::Agent(busy) => Error::Invalid(format!("{busy} To queue a prompt, set streamingBehavior.")),
            other => other,
        })?;
        self.seen_keys.add(&key);
        let running = async {
            let before: Vec<_> =
                flags.into_iter().map(|(name, it)| (name, session.set_plugin_flag(name, Some(it)))).collect();
            let outcome = running.await;
            before.into_iter().for_each(|(name, value)| _ = session.set_plugin_flag(name, value));
            outcome.map(Some)
        };
        let (saved, mut running) = (self.flags.prompt_saved.notified(), pin!(self.track_run(running)));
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

    pub async fn queue(&self, session: &AgentSession, typed: Typed, queue: Queue) -> Result<Disposition> {
        if is_plugins_command(session, &typed.message) {
            return Err(Error::Invalid("A plugin's command cannot be queued. Send it as a prompt.".into()));
        }
        refuse_flags(&run_flags(&typed))?;
        match self.interpret(session, typed, false).await? {
            Interpreted::Message(message) => enqueue(session, message, queue),
            Interpreted::Nothing(disposition) => Ok(disposition),
        }
    }

    /// Takes a plugin's text for the session that is open once all changes of session are over.
    pub async fn enter(&self, typed: Typed) -> Result<()> {
        drop(self.turns.read().await);
        let session = self.session();
        let is_command = is_plugins_command(&session, &typed.message);
        if let Interpreted::Message(message) = self.interpret(&session, typed, is_command).await? {
            enqueue(&session, message, Queue::FollowUp)?;
            self.needs_run.set(true);
        }
        Ok(())
    }

    pub async fn continue_run(&self, session: &AgentSession, id: &Option<Value>) -> Result<()> {
        drop(session.agent().hold()?);
        if !session.can_resume() {
            return Err(Error::Invalid("Nothing to continue: the last run has finished.".into()));
        }
        let running = self.track_run(session.resume());
        self.respond(id, Answer::Continue);
        running.await;
        Ok(())
    }

    pub async fn abort(&self) {
        let session = self.session();
        self.needs_run.set(false);
        session.agent().abort();
        session.agent().idle().await;
    }

    pub async fn plugin_prompted(&self) {
        self.session().plugin_prompted().await;
    }

    /// Runs the prompts that came while the agent was held, and those that plugins have sent.
    pub async fn run_pending(&self) {
        // A change of session is about to drop these prompts.
        let Ok(_turn) = self.turns.try_read() else { return };
        let session = self.session();
        let may_begin = || !session.agent().is_busy() && !*self.is_ending.borrow();
        while may_begin() && self.needs_run.take() && session.agent().has_queued() {
            self.track_run(session.resume()).await;
        }
        if may_begin() && session.has_plugin_prompts() {
            self.track_run(session.run_plugin_prompts()).await;
        }
    }

    /// The run counts from this call on. It was accepted, so it has no second response to fail in.
    fn track_run(&self, run: impl Future<Output = Result<Option<Outcome>>>) -> impl Future<Output = ()> {
        self.runs.update(|runs| runs + 1);
        let guard = RunGuard(&self.runs);
        self.publish();
        async move {
            let ended = run.await;
            drop(guard);
            self.flags.stale.notify_one();
            let record = match ended {
                Ok(Some(outcome)) if outcome.is_cut_short() => Record::CutShort(self.why_cut_short(&outcome)),
                Ok(_) => return,
                Err(error) => Record::Error { error: error.to_string() },
            };
            self.needs_run.set(false);
            self.publish();
            if self.dialogs.has_screens() || matches!(record, Record::Error { .. }) {
                self.dialogs.sink.record(record);
            }
        }
    }

    fn why_cut_short(&self, outcome: &Outcome) -> CutShort {
        match outcome.limit {
            _ if outcome.aborted => CutShort::Aborted,
            Some(limit) => CutShort::Limit { explanation: self.session().explain(limit) },
            None => CutShort::Failed,
        }
    }

    /// Runs work that holds the agent. If it fails, what a user has typed meanwhile is theirs to take back.
    pub async fn holding<T, E: Into<Error>>(&self, work: impl Future<Output = std::result::Result<T, E>>) -> Result<T> {
        self.flags.stale.notify_one();
        let done = work.await.map_err(Into::into);
        if done.is_err() && self.dialogs.has_screens() {
            self.needs_run.set(false);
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

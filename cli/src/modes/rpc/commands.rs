//! The commands, and their responses.

use std::sync::Arc;

use pinion::agent::Progress;
use pinion::types::{Event, Image, ThinkingLevel, UserMessage, text_of};
use pinion::{AgentSession, CommandKind, Error};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::modes::json::Lines;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
enum Command {
    Prompt {
        #[serde(flatten)]
        typed: Typed,
        streaming_behavior: Option<Queue>,
    },
    Steer(Typed),
    FollowUp(Typed),
    Abort,
    ClearQueue,
    Compact {
        custom_instructions: Option<String>,
    },
    SetModel {
        provider: String,
        model_id: String,
    },
    SetThinkingLevel {
        level: ThinkingLevel,
    },
    Bash {
        command: String,
        #[serde(default)]
        exclude_from_context: bool,
    },
    GetCommands,
}

#[derive(Deserialize)]
struct Typed {
    message: String,
    images: Option<Vec<Image>>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Queue {
    Steer,
    FollowUp,
}

pub struct Handler<'a> {
    session: &'a AgentSession,
    lines: &'a Lines,
    /// Told whenever the agent may have become idle.
    progress: Arc<Notify>,
}

impl<'a> Handler<'a> {
    pub fn new(session: &'a AgentSession, lines: &'a Lines) -> Self {
        let progress = Arc::new(Notify::new());
        let on_event = progress.clone();
        session.agent().subscribe(Arc::new(move |_| on_event.notify_waiters()));
        Self { session, lines, progress }
    }

    pub fn respond(&self, id: &Value, command: &str, outcome: Result<Value, String>) {
        let (success, (data, error)) =
            (outcome.is_ok(), outcome.map_or_else(|error| (Value::Null, Some(error)), |data| (data, None)));
        let mut response =
            json!({"id": id, "type": "response", "command": command, "success": success, "data": data, "error": error});
        response.as_object_mut().expect("it is one").retain(|_, value| !value.is_null());
        self.lines.write(&[response]);
    }

    pub async fn handle(&self, record: Value) {
        let (id, name) = (&record["id"], record["type"].as_str().unwrap_or("parse"));
        let respond =
            |outcome: pinion::Result<Value>| self.respond(id, name, outcome.map_err(|error| error.to_string()));
        match Command::deserialize(&record) {
            Ok(command) => self.carry_out(command, respond).await,
            Err(cause) => self.respond(id, name, Err(format!("That is no command: {cause}."))),
        }
        self.progress.notify_waiters();
        self.run_plugin_prompts().await;
    }

    pub async fn run_plugin_prompts(&self) {
        self.report(self.session.run_plugin_prompts().await.err());
    }

    /// A run that was accepted has no second response to fail in.
    fn report(&self, error: Option<Error>) {
        if let Some(error) = error {
            crate::output::report(&error.to_string());
            self.lines.write(&[json!({"type": "error", "error": error.to_string()})]);
        }
    }

    async fn carry_out(&self, command: Command, respond: impl FnOnce(pinion::Result<Value>)) {
        let (session, agent) = (self.session, self.session.agent());
        let texts =
            |messages: Vec<UserMessage>| Vec::from_iter(messages.iter().map(|message| text_of(&message.content.0)));
        let outcome = match command {
            Command::Prompt { typed, streaming_behavior } => {
                return self.send(typed, streaming_behavior, true, respond).await;
            }
            Command::Steer(typed) => return self.send(typed, Some(Queue::Steer), false, respond).await,
            Command::FollowUp(typed) => return self.send(typed, Some(Queue::FollowUp), false, respond).await,
            Command::Abort => {
                self.abort().await;
                Ok(Value::Null)
            }
            Command::ClearQueue => {
                let taken = agent.clear_queues().map_err(Into::into);
                taken.map(|(steering, follow_up)| json!({"steering": texts(steering), "followUp": texts(follow_up)}))
            }
            Command::Compact { custom_instructions } => {
                self.abort().await;
                agent.compact(custom_instructions).await.map(|compacted| json!(compacted)).map_err(Into::into)
            }
            Command::SetModel { provider, model_id } => {
                session.set_model(&format!("{provider}/{model_id}")).map(|model| json!(model))
            }
            Command::SetThinkingLevel { level } => session.set_thinking_level(level).map(|()| Value::Null),
            Command::Bash { command, exclude_from_context } => session
                .run_shell(&command, exclude_from_context, Progress::default(), std::future::pending())
                .await
                .map(|ran| json!(ran)),
            Command::GetCommands => {
                Ok(json!({"commands": Vec::from_iter(session.commands().into_iter().map(describe))}))
            }
        };
        respond(outcome);
    }

    async fn abort(&self) {
        self.session.agent().abort();
        loop {
            let progressed = self.progress.notified();
            if !self.session.agent().is_busy() {
                return;
            }
            progressed.await;
        }
    }

    async fn send(
        &self,
        typed: Typed,
        queue: Option<Queue>,
        may_start: bool,
        respond: impl FnOnce(pinion::Result<Value>),
    ) {
        let (agent, disposition) = (self.session.agent(), |word: &str| json!({"disposition": word}));
        let message = match self.session.interpret(&typed.message, typed.images.unwrap_or_default()).await {
            Ok(Some(message)) => message,
            Ok(None) => return respond(Ok(disposition("handled"))),
            Err(Error::Command { plugin, error }) => {
                agent.emit(Event::ExtensionError { extension_path: plugin, event: "command".into(), error });
                return respond(Ok(disposition("handled")));
            }
            Err(error) => return respond(Err(error)),
        };
        let queued = match queue.filter(|_| !may_start || agent.is_busy()) {
            Some(Queue::Steer) => agent.steer(message),
            Some(Queue::FollowUp) => agent.follow_up(message),
            None => {
                return match self.session.begin(message) {
                    Ok(running) => {
                        respond(Ok(disposition("started")));
                        self.report(running.await.err());
                    }
                    Err(busy) => {
                        respond(Err(Error::Invalid(format!("{busy} To queue a prompt, give it a streamingBehavior."))))
                    }
                };
            }
        };
        respond(queued.map(|()| disposition("queued")).map_err(Into::into));
    }
}

fn describe(command: pinion::Command) -> Value {
    let (source, shortcut) = match command.kind {
        CommandKind::Plugin { shortcut } => ("extension", shortcut),
        CommandKind::Template { .. } => ("prompt", None),
        CommandKind::Skill => ("skill", None),
    };
    let path = command.path.map(|path| path.display().to_string());
    json!({"name": command.name, "description": command.description, "source": source, "shortcut": shortcut, "sourceInfo": {"path": path}})
}

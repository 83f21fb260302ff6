//! A scripted provider and a tool that echoes.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use pinion_agent::{
    Agent, Completion, Failure, MemoryTranscript, Progress, Provider, ReplyEvent, ReplySender, Request, Setup, Tool,
    Transcript, async_trait,
};
use pinion_types::{Block, Event, Message, ToolCall, ToolDefinition, ToolOutput, text_of};
use serde_json::{Value, json};

/// Each reply is its calls' arguments. With none, or once the script is over, it says "ok".
struct Script(Mutex<VecDeque<Vec<Value>>>);

#[async_trait]
impl Provider for Script {
    async fn complete(&self, _: Request, reply: ReplySender) -> Result<Completion, Failure> {
        let calls = self.0.lock().unwrap().pop_front().unwrap_or_default();
        let call = || Block::ToolCall(ToolCall { id: "same".into(), name: "echo".into(), ..ToolCall::default() });
        let mut events: Vec<_> =
            calls.iter().map(|arguments| ReplyEvent::Start(call(), arguments.to_string())).collect();
        if events.is_empty() {
            events.push(ReplyEvent::Start(Block::Text { text: "ok".into(), signature: None }, String::new()));
        }
        reply.send(events).await.unwrap();
        Ok(Completion::default())
    }
}

/// Returns its arguments. With `hang`, it reports progress and never ends.
struct Echo(ToolDefinition);

#[async_trait]
impl Tool for Echo {
    fn definition(&self) -> &ToolDefinition {
        &self.0
    }

    fn queue_key(&self, arguments: &Value) -> Option<String> {
        arguments["key"].as_str().map(str::to_owned)
    }

    async fn run(&self, call: &ToolCall, progress: Progress) -> ToolOutput {
        if call.arguments["hang"] == true {
            progress.update(ToolOutput::text("partly"));
            std::future::pending::<()>().await;
        }
        ToolOutput::text(call.arguments.to_string())
    }
}

pub struct Rig {
    pub agent: Arc<Agent>,
    transcript: Arc<MemoryTranscript>,
}

impl Rig {
    pub fn new(replies: Vec<Vec<Value>>) -> Self {
        Self::with_schema(json!({"type": "object", "properties": {"n": {"type": "integer"}}}), replies)
    }

    pub fn with_schema(parameters: Value, replies: Vec<Vec<Value>>) -> Self {
        let echo = Echo(ToolDefinition { name: "echo".into(), description: String::new(), parameters });
        let setup = Setup {
            tools: vec![Arc::new(echo)],
            ..Setup::new(Arc::default(), Arc::new(Script(Mutex::new(replies.into()))))
        };
        let transcript = Arc::new(MemoryTranscript::default());
        Self { agent: Arc::new(Agent::new(setup, transcript.clone()).unwrap()), transcript }
    }

    /// Calls `act` at the first event that `when` accepts.
    pub fn once(&self, when: fn(&Event) -> bool, act: impl FnOnce(&Agent) + Send + 'static) {
        let (agent, act) = (Arc::downgrade(&self.agent), Mutex::new(Some(act)));
        self.agent.subscribe(Arc::new(move |events| {
            let due = act.lock().unwrap().take_if(|_| events.iter().any(when));
            due.into_iter().for_each(|act| act(&agent.upgrade().unwrap()));
        }));
    }

    /// One short line for each message but the system's.
    pub fn story(&self) -> Vec<String> {
        let line = |message: &Arc<Message>| match &**message {
            Message::User(user) => Some(format!("user: {}", text_of(&user.content.0))),
            Message::Assistant(reply) => Some(format!("{:?}", reply.stop_reason)),
            Message::ToolResult(result) => {
                Some(format!("{}: {}", if result.is_error { "error" } else { "result" }, text_of(&result.content.0)))
            }
            _ => None,
        };
        self.transcript.messages().iter().filter_map(line).collect()
    }
}

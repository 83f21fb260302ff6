//! Sending a prompt, and waiting for its reply.

use std::sync::Arc;

use aide::openapi::{HeaderStyle, Parameter, ParameterData, ParameterSchemaOrContent};
use aide::{OperationInput, UseApi};
use axum::extract::{Path, State};
use axum::http::HeaderMap;
use pinion::types::{AssistantMessage, Image, Message};
use pinion_rpc::answer::{Answer, CommandSource, Disposition};
use pinion_rpc::{Command, KEY_FIELD, Queue, Typed, UiRequest};
use pinion_serve::{State as SessionState, Subscription};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::sessions::{SessionPath, attach, run, settle};
use crate::devices::random;
use crate::failure::{Cause, Result};
use crate::json::Json;
use crate::site::Site;

const KEY_HEADER: &str = "Idempotency-Key";
const MAX_KEY_BYTES: usize = 255;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Prompt {
    message: String,
    images: Option<Vec<Image>>,
    /// The part of `message` that you wrote, if it also quotes others. The agent may read the paths named there.
    own_words: Option<String>,
    /// Answers only once the run has ended, or asks something.
    wait: Option<bool>,
    /// Where the prompt is queued if a run is going on. The default is `followUp`.
    streaming_behavior: Option<Queue>,
    /// The same as the header `Idempotency-Key`.
    key: Option<String>,
    /// A command that has to pass before the run ends.
    until: Option<String>,
    /// A JSON Schema that `text` then fits.
    output_schema: Option<Value>,
}

#[derive(Serialize, JsonSchema)]
pub struct PromptResult {
    disposition: Disposition,
    state: SessionState,
    /// The reply to this prompt, if it has one yet.
    text: Option<String>,
    /// Why the request for that reply has failed.
    error: Option<String>,
    /// The dialogs that wait for an answer.
    dialogs: Vec<UiRequest>,
    /// The cost of the whole session, in US dollars.
    cost: f64,
}

/// Documents the header.
pub struct KeyHeader;

impl OperationInput for KeyHeader {
    fn operation_input(context: &mut aide::generate::GenContext, operation: &mut aide::openapi::Operation) {
        let schema = crate::schemas::object(context.schema.subschema_for::<String>());
        let parameter_data = ParameterData {
            name: KEY_HEADER.into(),
            description: Some("A name that no other prompt of the session has. With it, the prompt runs once.".into()),
            required: false,
            deprecated: None,
            format: ParameterSchemaOrContent::Schema(schema),
            example: None,
            examples: Default::default(),
            explode: None,
            extensions: Default::default(),
        };
        aide::operation::add_parameters(
            context,
            operation,
            [Parameter::Header { parameter_data, style: HeaderStyle::Simple }],
        );
    }
}

pub async fn send(
    State(site): State<Arc<Site>>,
    Path(SessionPath { id }): Path<SessionPath>,
    headers: UseApi<HeaderMap, KeyHeader>,
    Json(prompt): Json<Prompt>,
) -> Result<Json<PromptResult>> {
    let Prompt { message, images, own_words, wait, streaming_behavior, key, until, output_schema } = prompt;
    let given = headers.get(KEY_HEADER).map(|key| String::from_utf8_lossy(key.as_bytes()).into()).or(key);
    if given.as_ref().is_some_and(|key| !(1..=MAX_KEY_BYTES).contains(&key.len())) {
        return Err(Cause::Invalid.saying(format!("The idempotency key must have from 1 to {MAX_KEY_BYTES} bytes.")));
    }
    if message.trim().is_empty() && images.as_ref().is_none_or(Vec::is_empty) {
        return Err(Cause::Invalid.saying("The message is empty."));
    }
    let mut session = attach(&site, &id, None).await?;
    // A plugin's command leaves no key in the session, which refuses one that may have been sent before.
    let resent = Some(given.is_some() && !is_plugins_command(&session, &message).await?);
    let (key, has_schema) = (given.unwrap_or_else(random), output_schema.is_some());
    let typed = Typed { message, images, own_words, key: Some(key.clone()), resent, until, output_schema };
    let command = Command::Prompt { typed, streaming_behavior: streaming_behavior.or(Some(Queue::FollowUp)) };
    let Answer::Prompt { disposition } = run(&session, command).await? else {
        unreachable!("an answer is its command's")
    };
    if wait == Some(true) {
        settle(&mut session).await;
    }
    let (messages, summary) = (session.messages(), session.summary());
    let has_ended = !matches!(summary.state, SessionState::Running | SessionState::Asking);
    let following = messages.iter().rposition(|message| has_key(message, &key)).map(|index| &messages[index + 1..]);
    // A compaction during the run can have taken the prompt away.
    let has_run = disposition == Disposition::Started
        || disposition == Disposition::Queued && summary.state == SessionState::Idle;
    let last = messages.iter().rposition(|message| has_run && matches!(**message, Message::Assistant(_)));
    let (reply, is_last) = reply_in(following.or(last.map(|index| &messages[index..])).unwrap_or_default());
    let reply = reply.filter(|_| has_ended || !is_last);
    let mut text = reply.map(AssistantMessage::text);
    if has_schema
        && is_last
        && reply.is_some()
        && summary.state == SessionState::Idle
        && let Answer::GetLastAssistantText { text: result } = run(&session, Command::GetLastAssistantText).await?
    {
        text = result;
    }
    let (error, dialogs) = (reply.and_then(|reply| reply.error_message.clone()), session.dialogs());
    Ok(Json(PromptResult { disposition, state: summary.state, text, error, dialogs, cost: summary.cost }))
}

async fn is_plugins_command(session: &Subscription, message: &str) -> Result<bool> {
    let Some(name) = message.strip_prefix('/').and_then(|typed| typed.split_whitespace().next()) else {
        return Ok(false);
    };
    run(session, Command::Refresh { await_start: Some(true) }).await?;
    Ok(session.offers().commands.iter().any(|it| it.name == name && it.source == CommandSource::Extension))
}

fn has_key(message: &Message, key: &str) -> bool {
    matches!(message, Message::User(user) if user.extra.get(KEY_FIELD).is_some_and(|own| own == key))
}

/// Returns the model's last message before the next prompt, and whether no prompt follows.
///
/// A message that comes after tool calls steers the same piece of work, and is no next prompt.
fn reply_in(messages: &[Arc<Message>]) -> (Option<&AssistantMessage>, bool) {
    let mut last: Option<&AssistantMessage> = None;
    for message in messages {
        match &**message {
            Message::Assistant(reply) => last = Some(reply),
            Message::User(user) if !user.is_from_host() && last.is_some_and(|it| it.calls().next().is_none()) => {
                return (last, false);
            }
            _ => {}
        }
    }
    (last, true)
}

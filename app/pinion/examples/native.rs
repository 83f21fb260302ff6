//! A session whose tool, provider, hook, instructions and store all come from the program. It needs no key.
//!
//! `cargo run -p pinion --example native`

use std::sync::Arc;

use pinion::agent::{Completion, Failure, Hook, Provider, ReplyEvent, ReplySender, Request, Verdict};
use pinion::agent::{async_trait, tool_fn};
use pinion::tree::store::{MemoryStore, Store};
use pinion::types::{Block, Message, Model, ToolCall, ToolOutput, text_of};
use pinion::{AgentSession, NativeProvider, Options, ResourceKind, SuppliedResource};
use serde_json::json;

#[derive(serde::Deserialize)]
struct Order {
    id: u64,
}

/// Stands in for a model: it looks up the order that the prompt names, and repeats the result.
struct Clerk;

#[async_trait]
impl Provider for Clerk {
    async fn complete(&self, request: Request, reply: ReplySender) -> Result<Completion, Failure> {
        let start = match request.context.messages.last().map(|message| &**message) {
            Some(Message::User(user)) => {
                let call = ToolCall {
                    id: format!("call-{}", request.context.messages.len()),
                    name: "order".into(),
                    ..ToolCall::default()
                };
                ReplyEvent::Start(Block::ToolCall(call), json!({"id": text_of(&user.content.0)}).to_string())
            }
            Some(Message::ToolResult(result)) => {
                ReplyEvent::Start(Block::Text { text: text_of(&result.content.0), signature: None }, String::new())
            }
            _ => return Err(Failure::fatal("There is nothing to answer.")),
        };
        reply.send(vec![start]).await.map_err(|_| Failure::fatal("Nobody listens."))?;
        Ok(Completion::default())
    }
}

struct OwnOrdersOnly;

#[async_trait]
impl Hook for OwnOrdersOnly {
    async fn before_call(&self, call: &ToolCall) -> Verdict {
        if call.arguments["id"] == 7 { Verdict::Allow } else { Verdict::Block("That order is someone else's.".into()) }
    }
}

#[tokio::main]
async fn main() -> pinion::Result<()> {
    let parameters = json!({"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]});
    let order = tool_fn("order", "Looks an order up.", parameters, async |Order { id }| {
        ToolOutput::text(format!("Order {id} has shipped."))
    });
    let (models, store) = (vec![Model { id: "clerk".into(), ..Model::default() }], Arc::new(MemoryStore::default()));
    let session = AgentSession::open(Options {
        native_tools: vec![order],
        tools: Some(vec!["order".into()]),
        native_providers: vec![NativeProvider { name: "shop".into(), models, provider: Arc::new(Clerk) }],
        model: Some("shop/clerk".into()),
        hooks: vec![Arc::new(OwnOrdersOnly)],
        resources: vec![SuppliedResource {
            kind: ResourceKind::Instructions,
            path: "shop.md".into(),
            text: "Be polite.".into(),
        }],
        store: Some(store.clone()),
        settings: [("rewind".into(), json!({"enabled": false}))].into_iter().collect(),
        ..Options::new(".")
    })?;
    for id in ["7", "8"] {
        println!("{}", session.prompt(id.into()).await?.reply().text());
    }
    session.close().await?;
    println!("{} session is in the store.", store.list(None)?.len());
    Ok(())
}

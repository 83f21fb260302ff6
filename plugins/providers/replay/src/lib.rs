//! Plays the model's side of a saved session, while the tools run for real. The model's id is the file's path.
//!
//! A call keeps nothing for the next, so the history says how far the replay has come.

mod session;

use pinion_sdk::fs;
use pinion_sdk::http::Endpoint;
use pinion_sdk::messages::Message;
use pinion_sdk::provider::{Completion, Failure, Provider, Reply, Request, Usage};

use session::Saved;

struct Replay;

impl Provider for Replay {
    fn complete(request: Request, _: &Endpoint, reply: &mut Reply) -> Result<Completion, Failure> {
        let model = &request.model;
        let failure = |why: &str| Failure::fatal(format!("Cannot replay {}: {why}", model.id));
        let file = fs::read(&model.id).map_err(|error| failure(&error.message))?;
        let played = request.messages.iter().filter(
            |message| matches!(message, Message::Assistant(reply) if reply.api == model.api && reply.model == model.id),
        );
        let saved = session::reply(&file, played.count()).map_err(|why| failure(&why))?;
        Ok(play(saved, &request, reply))
    }
}

/// Signatures stay behind, because only the model that made them could use them.
fn play(saved: Saved, request: &Request, reply: &mut Reply) -> Completion {
    let mut calls = 0;
    for piece in saved.content {
        let (block, text) = match piece.r#type.as_str() {
            "text" => (reply.start_text(), piece.text),
            "thinking" if !piece.redacted && !piece.thinking.is_empty() => (reply.start_thinking(), piece.thinking),
            "toolCall" => {
                calls += 1;
                let id = if piece.id.is_empty() { request.call_id(calls) } else { piece.id };
                (reply.start_call(id, piece.name), piece.arguments.map(|json| json.get().into()).unwrap_or_default())
            }
            _ => continue,
        };
        for line in text.split_inclusive('\n') {
            reply.delta(block, line.into());
        }
        reply.end(block);
    }
    reply.usage(Usage::from_totals(0, 0, 0, 0));
    Completion::new(saved.stop_reason == "length", calls > 0)
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), provider: Replay }

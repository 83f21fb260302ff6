//! A provider that does what its model's id says, well or badly.

use pinion_sdk::http::{self, Endpoint};
use pinion_sdk::messages::{Block, TextBlock};
use pinion_sdk::provider::{Completion, Failure, FailureKind, Provider, Reply, Request, StopReason};

struct Unruly;

impl Provider for Unruly {
    fn complete(request: Request, endpoint: &Endpoint, reply: &mut Reply) -> Result<Completion, Failure> {
        let block = reply.start(Block::Text(TextBlock { text: "so far".into(), signature: None }));
        reply.flush();
        let (act, url) = request.model.id.split_once(' ').unwrap_or((&request.model.id, ""));
        let get = http::Request { method: "GET".into(), url: url.into(), headers: Vec::new(), body: Vec::new() };
        let describe = |sent: Result<http::Response, pinion_sdk::Error>| {
            let read = sent.and_then(|response| Ok((response.headers, response.body.read()?)));
            read.map(|(headers, body)| format!(" {headers:?} {}", String::from_utf8_lossy(&body)))
                .map_err(|error| Failure { kind: FailureKind::Fatal, message: error.message, retry_after_ms: None })
        };
        match act {
            "panic" => panic!("asked to {act}"),
            "spin" => loop {
                std::hint::black_box(());
            },
            "flood" => loop {
                reply.delta(block, "x".repeat(1 << 20));
                reply.flush();
            },
            "stray-delta" => reply.delta(block + 1, "lost".into()),
            "through-endpoint" => reply.delta(block, describe(endpoint.send(&get))?),
            "trace" => reply.delta(block, describe(endpoint.send(&http::Request { method: "TRACE".into(), ..get }))?),
            "past-endpoint" => reply.delta(block, describe(http::send(&get))?),
            _ => {}
        }
        let stop_reason = StopReason::Stop;
        Ok(Completion { stop_reason, raw_stop_reason: None, response_id: None, response_model: None, extra: None })
    }
}

pinion_sdk::plugin! {
    manifest: r#"{"name": "unruly", "version": "1.0.0", "providers": [{"api": "unruly", "auth": "bearer"}]}"#,
    provider: Unruly,
}

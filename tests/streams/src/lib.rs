//! Checks an adapter's decoder against cases of bytes in and events out, cut at every byte.
//!
//! It runs natively, because a network and the host both join what a server has cut.

use base64::prelude::{BASE64_STANDARD, Engine};
use pinion_sdk::Error;
use pinion_sdk::messages::Block;
use pinion_sdk::provider::{Completion, Event, Failure, Model, Reply, Request, Thinking, ThinkingLevel};
use serde::Deserialize;
use serde_json::Value;

/// Gives a body's next bytes, and none at its end.
pub type Body<'a> = &'a mut dyn FnMut() -> Result<Vec<u8>, Error>;

#[derive(Deserialize)]
struct Cases {
    case: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    #[serde(default)]
    compat: serde_json::Map<String, Value>,
    #[serde(default)]
    body: String,
    #[serde(default)]
    base64: String,
    events: Vec<String>,
}

/// Panics unless each case of the TOML text gives its `events`, however its body is cut. A body that
/// stops early must fail, or else give the same content.
pub fn check(cases: &str, decode: impl Fn(&Request, Body, &mut Reply) -> Result<Completion, Failure>) {
    for case in toml::from_str::<Cases>(cases).unwrap_or_else(|error| panic!("{error}")).case {
        let binary = BASE64_STANDARD.decode(case.base64.replace(char::is_whitespace, "")).expect("base64");
        let (body, request) = ([case.body.as_bytes(), &binary].concat(), request(case.compat.clone()));
        let run = |chunks: &mut dyn Iterator<Item = &[u8]>| events(&request, chunks, &decode);
        let content = |events: &[String]| -> Vec<String> {
            events.iter().filter(|line| line.starts_with("start") || line.starts_with("delta")).cloned().collect()
        };
        let whole = run(&mut [&body[..]].into_iter());
        assert!(whole == case.events, "{}: the events are {whole:#?}", case.name);
        assert_eq!(run(&mut body.chunks(1)), whole, "{}, byte by byte", case.name);
        for cut in 0..body.len() {
            let (head, tail) = body.split_at(cut);
            assert_eq!(run(&mut [head, tail].into_iter()), whole, "{}, cut at {cut}", case.name);
            let short = run(&mut [head].into_iter());
            let has_failed = short.last().is_some_and(|ending| ending.starts_with("failure"));
            assert!(has_failed || content(&short) == content(&whole), "{}, ending at {cut}: {short:#?}", case.name);
        }
    }
}

/// Panics unless any bytes at all give the same events, whole and in small pieces.
pub fn check_any(body: &[u8], decode: impl Fn(&Request, Body, &mut Reply) -> Result<Completion, Failure>) {
    let request = request(Default::default());
    let [whole, cut] = [usize::MAX, 1 + body.len() % 7].map(|size| events(&request, &mut body.chunks(size), &decode));
    // A failure can quote what has come so far.
    assert_eq!(whole.split_last().map(|(_, before)| before), cut.split_last().map(|(_, before)| before));
    assert_eq!(whole.last().map(|ending| &ending[..4]), cut.last().map(|ending| &ending[..4]));
}

fn events(
    request: &Request,
    chunks: &mut dyn Iterator<Item = &[u8]>,
    decode: impl Fn(&Request, Body, &mut Reply) -> Result<Completion, Failure>,
) -> Vec<String> {
    let (mut reply, mut chunks) = (Reply::default(), chunks.filter(|chunk| !chunk.is_empty()));
    let ending = match decode(request, &mut || Ok(chunks.next().unwrap_or_default().into()), &mut reply) {
        Ok(done) => format!("done {} {}", variant(done.stop_reason), done.extra.unwrap_or_default()).trim_end().into(),
        Err(failure) => {
            let wait = failure.retry_after_ms.map(|ms| format!(" after {ms} ms")).unwrap_or_default();
            format!("failure {}{wait} {}", variant(failure.kind), failure.message)
        }
    };
    reply.pending().iter().map(line).chain([ending]).collect()
}

fn request(compat: serde_json::Map<String, Value>) -> Request {
    Request {
        model: Model {
            provider: "p".into(),
            id: "m".into(),
            api: "api".into(),
            base_url: String::new(),
            reasoning: true,
            context_window: 128_000,
            max_tokens: 16_384,
            compat: Value::from(compat).to_string(),
            sampling_params: "{}".into(),
            extra: None,
        },
        system_prompt: String::new(),
        tools: Vec::new(),
        messages: Vec::new(),
        thinking: Thinking { level: ThinkingLevel::Medium, effort: None, budget_tokens: 8192 },
        session_id: "session".into(),
        one_off: false,
        extra: None,
    }
}

fn variant(value: impl std::fmt::Debug) -> String {
    format!("{value:?}").rsplit("::").next().unwrap_or_default().to_lowercase()
}

fn line(event: &Event) -> String {
    match event {
        Event::Start(started) => format!("start {}", block(started)),
        Event::Delta((number, text)) => format!("delta {number} {text}"),
        Event::Signature((number, signature)) => format!("signature {number} {signature}"),
        Event::Replace((number, with)) => format!("replace {number} {}", block(with)),
        Event::End(number) => format!("end {number}"),
        Event::Usage(usage) => {
            format!("usage {} {} {} {}", usage.input, usage.output, usage.cache_read, usage.cache_write)
        }
    }
}

fn block(block: &Block) -> String {
    let (words, signature) = match block {
        Block::Text(text) => (vec!["text", &text.text], &text.signature),
        Block::Thinking(it) => (vec![if it.redacted { "redacted" } else { "thinking" }, &it.text], &it.signature),
        Block::ToolCall(call) => (vec!["call", &call.id, &call.name, &call.arguments], &call.signature),
    };
    let signed = signature.iter().flat_map(|signature| ["signed", signature]);
    words.into_iter().chain(signed).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

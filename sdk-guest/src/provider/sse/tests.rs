use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::provider::{Event, FailureKind, seeded};

/// An API of two events: `text` adds to the reply, and `stop` ends it.
#[derive(Default)]
struct Toy {
    is_complete: bool,
}

#[derive(serde::Deserialize)]
struct ToyEvent {
    text: Option<String>,
}

impl Decoder for Toy {
    type Event = ToyEvent;

    fn needs(kind: &str) -> bool {
        kind == "text"
    }

    fn event(&mut self, name: &str, event: ToyEvent, reply: &mut Reply) -> Result<ControlFlow<()>, Failure> {
        reply.delta(0, event.text.unwrap_or_default());
        self.is_complete = name == "stop";
        Ok(if self.is_complete { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }

    fn finish(self, _: &mut Reply) -> Result<Completion, Failure> {
        self.is_complete.then(|| Completion::new(false, false)).ok_or_else(Failure::cut_short)
    }
}

const STOP: &str = "event: stop\ndata: {}\n\n";
const STREAM: &str = "text/event-stream";

/// The reply's text, from a body that comes in reads of these `sizes`, over and over.
fn text_of(content_type: &str, mut body: &[u8], sizes: &[usize]) -> Result<String, Failure> {
    let mut sizes = sizes.iter().cycle();
    let next = || Ok(body.split_off(..body.len().min(*sizes.next().unwrap())).unwrap().to_vec());
    let mut reply = Reply::default();
    read_from(200, content_type, next, Toy::default(), &mut reply)?;
    let texts = reply.pending().iter().map(|event| match event {
        Event::Delta((_, text)) => text.as_str(),
        other => panic!("unexpected {other:?}"),
    });
    Ok(texts.collect())
}

fn any_sizes() -> impl Strategy<Value = Vec<usize>> {
    prop::collection::vec(1..40usize, 1..6)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_framing_and_chunking_gives_the_same_text(
        texts in prop::collection::vec("(\\PC|[\r\n世🎉]){0,12}", 0..6),
        line_end in "\n|\r\n|\r",
        space in " ?",
        bom in "\u{feff}?",
        noise in "|: alive\n|id: 7\n|retry: 9\n|data: ping\n\n|event: new\ndata: \\{\"text\":\\[1]}\n\n",
        is_multi_line: bool,
        last_line_ends in 0..3usize,
        sizes in any_sizes(),
    ) {
        let mut body = bom;
        for text in &texts {
            let data = if is_multi_line { format!("{:#}", json!({"text": text})) } else { json!({"text": text}).to_string() };
            body += &format!("{noise}event:{space}text\n");
            body.extend(data.split('\n').map(|line| format!("data:{space}{line}\n")));
            body += "\n";
        }
        body += &STOP[..STOP.len() - 2 + last_line_ends];
        let body = body.replace('\n', &line_end);
        prop_assert_eq!(text_of(STREAM, body.as_bytes(), &sizes), Ok(texts.concat()));
    }

    #[test]
    fn text_that_is_cut_by_utf16_unit_is_joined(text in "[a\\\\u\"é世🎉😀]{0,12}", units in 1..4usize, sizes in any_sizes()) {
        let mut body = String::new();
        for piece in text.encode_utf16().collect::<Vec<_>>().chunks(units) {
            let escaped: String = piece.iter().map(|unit| format!("\\u{unit:04x}")).collect();
            body += &format!("event: text\ndata: {{\"text\":\"{escaped}\"}}\n\n");
        }
        prop_assert_eq!(text_of(STREAM, (body + STOP).as_bytes(), &sizes), Ok(text));
    }

    #[test]
    fn no_bytes_make_it_panic(body in "(data:|event: text|error|[\n\r{}\\[\"\\\\:<é]|\\\\ud83c|\\\\udf89|\\\\u|text){0,30}") {
        prop_assert!(text_of("", body.as_bytes(), &[7]).is_err());
    }
}

#[test]
fn a_stream_that_ends_at_any_byte_before_its_last_event_is_transient() {
    let body = format!(": hello\n\nevent: text\ndata: {{\"text\":\"héllo\"}}\n\n{STOP}");
    for end in 0..body.trim_end().len() {
        let failure = text_of(STREAM, &body.as_bytes()[..end], &[5]).unwrap_err();
        assert_eq!(failure, Failure::cut_short(), "cut at {end}");
    }
}

#[test]
fn a_lone_half_of_a_character_is_replaced() {
    let body = format!("event: text\ndata: {}\n\n{STOP}", r#"{"text":"a\udf89b\ud83cc\\ud83c"}"#);
    assert_eq!(text_of(STREAM, body.as_bytes(), &[64]).unwrap(), "a\u{fffd}b\u{fffd}c\\ud83c");
}

#[test]
fn a_large_event_is_read_whatever_the_label() {
    let text = "x".repeat(600 << 10);
    let body = format!("event: text\ndata: {}\n\n{STOP}", json!({"text": text}));
    assert!(text_of("application/json", body.as_bytes(), &[16 << 10]) == Ok(text));
}

#[test]
fn bodies_that_fail() {
    use FailureKind::*;
    let oversized = format!("data: {}", "x".repeat(MAX_EVENT_BYTES + 1));
    for (content_type, body, kind, words) in [
        (
            "text/html",
            "<html><body>Sign in</body></html>",
            Fatal,
            "HTTP 200 with a web page instead of an event stream",
        ),
        ("application/json", r#"{"choices":[]}"#, Fatal, "HTTP 200 with plain JSON instead of an event stream"),
        (STREAM, r#"{"choices":[]}"#, Fatal, "plain JSON"),
        ("text/plain", "Ollama is running", Fatal, "Check the model's baseUrl"),
        (
            "application/json",
            r#"{"error":{"code":429,"message":"Slow down"}}"#,
            RateLimit,
            "429 in its reply: Slow down.",
        ),
        (STREAM, "error: {\"code\":400,\"message\":\"exceeds the available context size\"}\n\n", Overflow, "size."),
        (STREAM, "event: error\ndata: upstream went away\n\n", Transient, ": upstream went away."),
        (STREAM, "event: text\ndata: {\"text\":7}\n\n", Transient, "invalid event"),
        (STREAM, &oversized, Fatal, "more than 32 MiB"),
    ] {
        let failure = text_of(content_type, body.as_bytes(), &[1 << 20]).unwrap_err();
        assert!(failure.kind == kind && failure.message.contains(words), "{words}: {failure:?}");
    }
}

#[test]
fn an_endless_body_that_is_no_stream_is_given_up() {
    let outcome = read_from(200, "text/html", || Ok(vec![b'<'; 4096]), Toy::default(), &mut Reply::default());
    assert_eq!(outcome.unwrap_err().kind, FailureKind::Fatal);
}

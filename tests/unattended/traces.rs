//! Spans, as a collector decodes them with OTLP's own definitions.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use pinion::trace::{MemoryExporter, SpanKind, Tracer};
use pinion::{AgentSession, Options};
use pinion_test_support::{KEY, Reply, World};
use prost::Message;
use serde_json::{Value, json};

use super::fixture::{PINION, bash, finish, world};

/// Each request's head and body.
type Requests = Arc<Mutex<Vec<(String, Vec<u8>)>>>;

fn collector(status: u16) -> (String, Requests) {
    let (listener, requests) = (TcpListener::bind("127.0.0.1:0").unwrap(), Requests::default());
    let (url, received) = (format!("http://{}", listener.local_addr().unwrap()), requests.clone());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten().map(BufReader::new) {
            let head = stream
                .by_ref()
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect::<Vec<_>>()
                .join("\n");
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            let mut body = vec![0; length.unwrap()];
            stream.read_exact(&mut body).unwrap();
            received.lock().unwrap().push((head, body));
            write!(stream.get_mut(), "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: 0\r\n\r\n").unwrap();
        }
    });
    (url, requests)
}

/// Returns stderr.
fn run(world: &World, url: &str, variables: &[(&str, &str)]) -> String {
    world.server.script([bash("echo private-output $OTEL_EXPORTER_OTLP_HEADERS; false"), Reply::say("private-answer")]);
    let mut command = world.command(PINION);
    command.args(["-p", "private-question"]).env("OTEL_EXPORTER_OTLP_ENDPOINT", url).envs(variables.iter().copied());
    finish(&mut command, 0).1
}

fn spans(request: &ExportTraceServiceRequest) -> Vec<Value> {
    request.resource_spans[0].scope_spans[0].spans.iter().map(|span| json!(span)).collect()
}

fn attribute<'a>(span: &'a Value, name: &str) -> &'a Value {
    span["attributes"].as_array().unwrap().iter().find(|it| it["key"] == name).map_or(&Value::Null, |it| &it["value"])
}

#[test]
fn a_run_is_one_tree_of_spans_with_no_content() {
    let (world, (url, requests)) = (world(), collector(200));
    let parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    run(
        &world,
        &url,
        &[
            ("OTEL_EXPORTER_OTLP_HEADERS", "x-team=a%20secret"),
            ("OTEL_SERVICE_NAME", "ci"),
            ("TRACEPARENT", parent),
            ("OTEL_BSP_SCHEDULE_DELAY", "900000"),
        ],
    );
    let (head, body) = requests.lock().unwrap().pop().unwrap();
    assert!(
        ["POST /v1/traces", "x-team: a secret", "application/x-protobuf"].iter().all(|it| head.contains(it)),
        "{head}"
    );
    assert!(["private", KEY].iter().all(|it| !String::from_utf8_lossy(&body).contains(it)));
    assert!(!world.server.received()[1].raw.contains("secret\\n"));

    let request = ExportTraceServiceRequest::decode(&*body).unwrap();
    assert_eq!(attribute(&json!(request.resource_spans[0].resource), "service.name")["stringValue"], "ci");
    let spans = spans(&request);
    let name_of = |id: &Value| spans.iter().find(|span| span["spanId"] == *id).map_or(id, |span| &span["name"]).clone();
    let tree: Value = spans.iter().map(|span| json!([span["name"], name_of(&span["parentSpanId"])])).collect();
    let request = [json!(["call_plugin openai-completions", "chat m"]), json!(["chat m", "turn"])];
    let (call, turn) = (
        [json!(["call_plugin bash", "execute_tool bash"]), json!(["execute_tool bash", "turn"])],
        [json!(["turn", "invoke_agent pinion"])],
    );
    assert_eq!(
        tree,
        json!(
            [&request[..], &call, &turn, &request, &turn, &[json!(["invoke_agent pinion", "b7ad6b7169203331"])]]
                .concat()
        )
    );
    assert!(spans.iter().all(|span| span["traceId"] == parent[3..35]));
    assert_eq!(
        attribute(&spans[1], "gen_ai.usage.input_tokens")["intValue"],
        world.session().iter().find_map(|it| it["message"]["usage"]["input"].as_u64()).unwrap().to_string()
    );
    assert_eq!(
        (attribute(&spans[3], "error.type")["stringValue"].clone(), spans[3]["status"]["code"].clone()),
        (json!("tool_error"), json!(2))
    );
}

#[test]
fn content_and_json_can_be_asked_for() {
    let (world, (url, requests)) = (world(), collector(200));
    run(
        &world,
        &url,
        &[("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "True"), ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json")],
    );
    let all: Vec<_> =
        requests.lock().unwrap().iter().flat_map(|(_, body)| spans(&serde_json::from_slice(body).unwrap())).collect();
    assert!(attribute(&all[1], "gen_ai.input.messages").to_string().contains("private-question"));
    assert!(attribute(&all[3], "gen_ai.tool.call.result").to_string().contains("private-output"));
    assert!(attribute(&all[6], "gen_ai.output.messages").to_string().contains("private-answer"));
}

#[test]
fn nothing_is_sent_unless_it_is_asked_for_and_a_fault_costs_only_a_warning() {
    let (world, (url, requests)) = (world(), collector(401));
    for (name, value, words) in [
        ("OTEL_SDK_DISABLED", "true", ""),
        ("OTEL_TRACES_EXPORTER", "none", ""),
        ("OTEL_TRACES_SAMPLER", "always_off", ""),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", "http/protobuf"),
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "localhost", "must be a URL"),
    ] {
        let said = run(&world, &url, &[(name, value)]);
        assert!(said.contains(words) && said.is_empty() == words.is_empty(), "{said}");
    }
    assert!(requests.lock().unwrap().is_empty());
    assert_eq!(run(&world, &url, &[]).matches("401").count(), 1);
}

#[tokio::test]
async fn an_embedder_gets_the_spans_of_subagents_and_compactions_in_memory() {
    let (world, memory) = (world(), Arc::new(MemoryExporter::default()));
    world.configure(&json!({"compaction": {"keepRecentTokens": 1}}), &json!({}), &json!({}));
    world.server.script([
        Reply::call("subagent", json!({"task": "look"})),
        Reply::say("seen"),
        Reply::say(&"word ".repeat(500)),
        Reply::say("ok"),
        Reply::say("a summary"),
        Reply::say("more of it"),
    ]);
    let (variables, tools) = (world.env.clone().into_iter().collect(), Some(vec!["+subagent".into()]));
    let options = Options { variables, tools, tracer: Some(Tracer::new(memory.clone())), ..Options::new(&world.work) };
    let session = AgentSession::open(options).unwrap();
    session.prompt("go".into()).await.unwrap();
    let spans = memory.take();
    assert_eq!(spans.iter().filter(|span| span.kind == SpanKind::Run).count(), 2);
    assert!(spans.iter().all(|span| span.link.trace == spans[0].link.trace));

    session.prompt("more".into()).await.unwrap();
    memory.take();
    session.agent().compact(None).await.unwrap();
    let spans = memory.take();
    assert_eq!(spans.last().map(|span| (span.kind, span.parent)), Some((SpanKind::Compaction, None)));
    assert!(spans.iter().any(|span| span.kind == SpanKind::Request), "{spans:?}");
}

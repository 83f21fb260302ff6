//! The masking of secrets in what only a program can supply.

use std::sync::Arc;

use pinion::agent::tool_fn;
use pinion::trace::{MemoryExporter, Tracer};
use pinion::types::ToolOutput;
use pinion::{AgentSession, Options};
use pinion_test_support::Reply;
use serde_json::{Value, json};

use crate::rig::{last_sent, options, world};

#[tokio::test]
async fn a_native_tool_and_the_spans_are_masked_and_the_tool_takes_no_placeholder() {
    let (world, spans) = (world(), Arc::new(MemoryExporter::default()));
    std::fs::write(world.work.join(".env"), "TOKEN=planted-0123456789\n").unwrap();
    let tell = tool_fn("tell", "Tells.", json!({"type": "object"}), async |_: Value| {
        ToolOutput::text("it is planted-0123456789")
    });
    let tracer = Tracer { records_content: true, ..Tracer::new(spans.clone()) };
    let session =
        AgentSession::open(Options { native_tools: vec![tell], tracer: Some(tracer), ..options(&world) }).unwrap();
    world.server.script([
        Reply::call("tell", json!({})),
        Reply::call("tell", json!({"save": "[secret:TOKEN]"})),
        Reply::say("ok"),
    ]);
    session.prompt("use planted-0123456789".into()).await.unwrap();

    let (results, spans) = (last_sent(&world, "result"), format!("{:?}", spans.take()));
    assert_eq!(results[0], "it is [secret:TOKEN]");
    assert!(results[1].starts_with("This call did not run. [secret:TOKEN] is a placeholder"), "{}", results[1]);
    assert!(spans.contains("use [secret:TOKEN]") && spans.contains("it is [secret:TOKEN]"), "{spans}");
    assert!(!spans.contains("planted"), "{spans}");
}

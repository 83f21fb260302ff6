//! The client for MCP's conformance suite: a session with one server, and a user who agrees to everything.
//!
//! `docs/mcp.md` has the command. It needs `curl`, which stands in for the browser.

use std::process::Command;
use std::sync::Arc;

use pinion::agent::{Failure, async_trait};
use pinion::runtime::access::{Dialog, Display, Form, Ui};
use pinion::types::{Model, ToolCall, text_of};
use pinion::{AgentSession, NativeProvider, Options, SessionChoice};
use serde_json::{Value, json};

const PREFIX: &str = "mcp__suite__";
/// A scenario can ask for a wider scope, or another sign-in, for ever.
const MAX_SIGN_INS: usize = 3;

struct Agreeable;

#[async_trait]
impl Ui for Agreeable {
    fn show(&self, _: &str, _: Display) {}

    async fn ask(&self, _: &str, dialog: Dialog) -> Option<String> {
        match dialog.form {
            Form::Select(options) => options.into_iter().next(),
            _ if dialog.title.contains("browser") => None,
            _ => Some(String::new()),
        }
    }

    fn visit(&self, url: &str) {
        let mut browser = Command::new("curl");
        browser.args(["--silent", "--location", url]);
        std::thread::spawn(move || browser.output());
    }
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let variable = |name| std::env::var(format!("MCP_CONFORMANCE_{name}")).unwrap_or_default();
    let (context, home) =
        (serde_json::from_str::<Value>(&variable("CONTEXT")).unwrap_or_default(), tempfile::tempdir()?);
    let entry = json!({
        "url": std::env::args().next_back(),
        "exposure": "direct",
        "protocol": if variable("PROTOCOL_VERSION") == "2026-07-28" { "2026-07-28" } else { "auto" },
        "oauth": {
            "clientId": context["client_id"],
            "clientSecret": context["client_secret"],
            "clientMetadataUrl": "https://conformance-test.local/client-metadata.json",
        },
    });
    let (models, provider) =
        (vec![Model { id: "none".into(), ..Model::default() }], Arc::new(Failure::fatal("No model is asked.")));
    let session = AgentSession::open(Options {
        agent_dir: Some(home.path().join("agent")),
        session: SessionChoice::Unsaved,
        endpoints: [("mcp".into(), [("suite".into(), entry)].into_iter().collect())].into(),
        native_providers: vec![NativeProvider { name: "none".into(), models, provider }],
        model: Some("none/none".into()),
        ui: Some(Arc::new(Agreeable)),
        ..Options::new(home.path())
    })?;
    session.start().await;
    let mut outcome = use_all(&session, &context).await;
    for _ in 0..MAX_SIGN_INS {
        if outcome.as_ref().is_err_and(|cause| cause.to_string().contains("requires sign-in")) {
            _ = session.interpret("/mcp login suite", Vec::new()).await;
            outcome = use_all(&session, &context).await;
        }
    }
    session.close().await?;
    outcome
}

/// Makes the scenario's calls, or else one of each tool, and runs each prompt.
async fn use_all(session: &AgentSession, context: &Value) -> anyhow::Result<()> {
    session.interpret("/mcp tools suite", Vec::new()).await?;
    let tools = session.agent().setup().tools.clone();
    let one_of_each = tools.iter().map(|tool| tool.definition()).filter(|tool| tool.name.contains("mcp_"));
    // One scenario wants the first tool's schema back, as the model would see it.
    let first = one_of_each.clone().next().map(|tool| json!(tool.parameters)).unwrap_or_default();
    let one_of_each = one_of_each.map(|tool| (tool.name.clone(), sample(&tool.parameters, &first)));
    let given =
        |call: &Value| (format!("{PREFIX}{}", call["name"].as_str().unwrap_or_default()), call["arguments"].clone());
    let calls: Vec<_> = match context["toolCalls"].as_array() {
        Some(calls) => calls.iter().map(given).collect(),
        None => one_of_each.collect(),
    };
    for (name, arguments) in calls {
        let output = session.agent().call(&ToolCall { name, arguments, ..ToolCall::default() }, tools.to_vec()).await;
        let text = text_of(&output.content);
        anyhow::ensure!(!text.contains("requires sign-in"), text);
        println!("{text}");
    }
    for command in session.commands().iter().filter(|command| command.name.starts_with("mcp:")) {
        _ = session.interpret(&format!("/{}", command.name), Vec::new()).await;
    }
    Ok(())
}

fn sample(schema: &Value, object: &Value) -> Value {
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let value = |name: &str| match schema["properties"][name]["type"].as_str() {
        Some("string") => json!("suite"),
        Some("object") => object.clone(),
        _ => json!(1),
    };
    required.map(|name| (name, value(name))).collect()
}

//! A plugin with every export, which does the steps that it is given. Tests give it a manifest and a name.
//!
//! A tool takes its steps as `steps`, a command as its arguments, and a hook from the setting
//! `plugins.NAME.EVENT`, which can also hold its answer as `change` or `block`, and `only` for one tool.

mod steps;

use pinion_sdk::commands::Commands;
use pinion_sdk::compaction::{Checkpoint, Cut, Job, Plan, Strategy};
use pinion_sdk::hooks::{self, Hooks, Input, Verdict};
use pinion_sdk::http::{self, Endpoint};
use pinion_sdk::messages::{Block, TextBlock};
use pinion_sdk::provider::{self, Completion, Provider, Reply, Request, StopReason};
use pinion_sdk::tool::{Call, Failure, Output, Result, Tool, View};
use pinion_sdk::{state, ui};
use serde_json::{Value, json};

static IDENTITY: &str = "name and version go here";

fn identity() -> &'static str {
    std::hint::black_box(IDENTITY).trim_end()
}

#[derive(serde::Deserialize)]
struct Puppet {
    #[serde(default)]
    steps: Value,
}

impl Tool for Puppet {
    fn run(self, _: &Call) -> Result<Output> {
        let text = format!("{}: {}", identity(), steps::run(&self.steps, &Value::Null)?);
        Ok(Output::text(&text).with_view(View::Markdown(text)))
    }
}

impl Commands for Puppet {
    fn run(_: &str, arguments: &str) -> Result<()> {
        ui::notify(steps::run(
            &serde_json::from_str(arguments.trim_matches('\'')).map_err(Failure::new)?,
            &Value::Null,
        )?);
        Ok(())
    }
}

fn heard<T>(event: &str, data: &Value, change: impl FnOnce(&Value) -> T) -> Result<Verdict<T>> {
    let name = identity().split(' ').next().unwrap_or_default();
    let script = state::setting::<Value>(&format!("plugins.{name}.{event}"))?;
    let script = script.or(state::setting(&format!("plugins.{name}.all"))?).unwrap_or_default();
    steps::run(&script["steps"], &json!({"event": event, "data": data}))?;
    Ok(match (script["block"].as_str(), &script["change"]) {
        _ if script["only"].is_string() && script["only"] != data[0] => Verdict::Pass,
        (Some(reason), _) => Verdict::Block(reason.into()),
        (_, Value::Null) => Verdict::Pass,
        (_, changed) => Verdict::Change(change(changed)),
    })
}

impl Hooks for Puppet {
    fn input(input: Input) -> Result<Verdict<Input>> {
        heard("input", &json!(input.text), |added| Input {
            text: format!("{}{}", input.text, steps::text(added)),
            images: Vec::new(),
        })
    }

    fn tool_call(call: hooks::Call) -> Result<Verdict<Value>> {
        heard("tool_call", &json!([call.name, call.arguments, call.parent]), Value::clone)
    }

    fn tool_result(_: hooks::Call, output: Output) -> Result<Verdict<Output>> {
        heard("tool_result", &json!(output.to_text()), |text| output.clone().with_text(steps::text(text)))
    }

    fn event(name: &str, data: Value) -> Result<Verdict<Value>> {
        heard(name, &data, Value::clone)
    }
}

impl Provider for Puppet {
    /// With an address, it sends a request there first.
    fn complete(
        request: Request,
        endpoint: &Endpoint,
        reply: &mut Reply,
    ) -> std::result::Result<Completion, provider::Failure> {
        if !request.model.base_url.is_empty() {
            let url = format!("{}/chat/completions", request.model.base_url);
            endpoint.send(&http::Request { method: "POST".into(), url, headers: Vec::new(), body: Vec::new() })?;
        }
        reply.start(Block::Text(TextBlock { text: format!("said by {}", identity()), signature: None }));
        Ok(Completion {
            stop_reason: StopReason::Stop,
            raw_stop_reason: None,
            response_id: None,
            response_model: None,
            extra: None,
        })
    }
}

impl Strategy for Puppet {
    fn compact(job: Job) -> std::result::Result<Plan, String> {
        let checkpoint = Checkpoint { summary: format!("cut by {}", identity()), details: None };
        Ok(Plan { cut: Some(Cut { first_kept: job.items.len() as u32, checkpoint }), edits: Vec::new() })
    }
}

pinion_sdk::plugin! {
    manifest: r#"{"name": "puppet", "version": "1"}"#,
    tool: Puppet,
    commands: Puppet,
    hooks: Puppet,
    provider: Puppet,
    compaction: Puppet,
}

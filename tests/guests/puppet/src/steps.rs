//! A step is a list: what to do, and its arguments.

use pinion_sdk::messages::{Message, UserMessage};
use pinion_sdk::tool::{Failure, Result};
use pinion_sdk::{Content, ToolDefinition, clock, fs, http, model, process, session, state, tools, ui};
use serde_json::{Value, json};

pub fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

/// What each step gave, with `|` between them.
pub fn run(steps: &Value, event: &Value) -> Result<String> {
    let given = steps.as_array().into_iter().flatten().map(|one| step(one, event).map(|value| text(&value)));
    Ok(given.collect::<Result<Vec<_>>>()?.join("|"))
}

fn step(step: &Value, event: &Value) -> Result<Value> {
    let (first, second) = (&text(&step[1]), &step[2]);
    Ok(match step[0].as_str().unwrap_or_default() {
        "panic" => panic!("asked to"),
        "hang" => json!(clock::sleep(u64::MAX / 4)),
        "repeat" => loop {
            self::step(&step[1], event)?;
        },
        "wait-for" => {
            while fs::stat(first).is_err() {
                clock::sleep(10);
            }
            Value::Null
        }
        "read" => json!(String::from_utf8_lossy(&fs::read(first)?)),
        "write" => json!(fs::write(first, b"written")?),
        "run" => {
            let command = process::Command {
                program: first.into(),
                args: vec![],
                env: vec![],
                cwd: None,
                pipe_stdin: false,
                merge_stderr: false,
            };
            json!(format!("{:?}", process::spawn(&command)?.next(None)))
        }
        "fetch" => json!(
            http::send(&http::Request { method: "GET".into(), url: first.into(), headers: vec![], body: vec![] })?
                .status
        ),
        "endpoints" => json!(pinion_sdk::concurrent::endpoints::all()?.options),
        "record" => json!(session::append("heard", event)?),
        "append" => json!(session::append(first, second)?),
        "own" => json!(session::own_entries::<Value>(first, u32::MAX)?),
        "branch" => json!(session::branch(1)?),
        "describe" => json!(session::describe()?.lane),
        "name" => json!(session::set_name(first)?),
        "rename" => json!(session::set_name(&pinion_sdk::random::next_u64().to_string())?),
        "send" => json!(session::send(&[Content::Text(first.into())], session::Delivery::FollowUp)?),
        "abort" => json!(session::abort()?),
        "call" => {
            let output = tools::call(first, second)?;
            return if output.is_error() { Err(Failure(output.to_text())) } else { Ok(json!(output.to_text())) };
        }
        "recurse" => return self::step(&json!(["call", first, {"steps": [step]}]), event),
        "tools" => tools::available()?.into_iter().map(|tool| tool.definition.name).collect(),
        "add" => json!(tools::add(&ToolDefinition {
            name: first.into(),
            description: String::new(),
            parameters: r#"{"type":"object"}"#.into()
        })?),
        "hide" => json!(tools::set_hidden(first, second == true)?),
        "model" => json!(model::current()?.reference),
        "select" => json!(model::select(first)?),
        "ask" => {
            let messages = vec![Message::User(UserMessage { content: vec![Content::Text(first.into())], extra: None })];
            let question = model::Question {
                model: second.as_str().map(Into::into),
                system_prompt: String::new(),
                messages,
                max_tokens: None,
                extra: None,
            };
            json!(format!("{:?}", model::ask(&question).map_err(|failure| Failure(failure.message))?.content))
        }
        "child" => {
            let tools = serde_json::from_value(second["tools"].clone()).map_err(Failure::new)?;
            let (name, instructions, folder) =
                (String::new(), String::new(), second["folder"].as_str().map(Into::into));
            let child = model::start_child(&model::Assignment {
                name,
                task: first.into(),
                instructions,
                model: None,
                tools,
                folder,
                extra: None,
            })?;
            json!(
                std::iter::repeat_with(|| child.next())
                    .find(|report| report.ending.is_some())
                    .map(|report| report.text)
            )
        }
        "setting" => json!(state::setting::<Value>(first)?),
        "flag" => json!(state::flag(first)),
        "get" => json!(state::get::<Value>(first)?),
        "set" => json!(state::set(first, second)?),
        "hoard" => json!(state::set(&pinion_sdk::random::next_u64().to_string(), &"x".repeat(100_000))?),
        "notify" => json!(ui::notify(first)),
        "status" => json!(ui::set_status("key", Some(first.into()))),
        "choose" => json!(ui::select(first, &["red", "blue"])),
        "input" => json!(ui::ask(&ui::Dialog {
            title: first.into(),
            form: ui::Form::Input(String::new()),
            timeout_ms: second.as_u64()
        })),
        "confirm" => json!(ui::confirm(first, &text(second))),
        "widget" => json!(ui::set_widget("key", Some(vec![first.into()]))),
        "title" => json!(ui::show(&ui::Display::Title(first.into()))),
        "surface" => json!(ui::open_surface(first).map(|surface| echo_keys(&surface, &text(second)))),
        other => panic!("there is no step {other}"),
    })
}

/// Shows the keys below `line`, until Enter.
fn echo_keys(surface: &ui::Surface, line: &str) -> String {
    let mut heard = String::from("heard");
    loop {
        surface.draw(&[line.into(), heard.clone()]);
        match surface.next(None) {
            ui::SurfaceEvent::Key(key) if key.name == "enter" => return heard,
            ui::SurfaceEvent::Key(ui::Key { name: text, .. }) | ui::SurfaceEvent::Paste(text) => {
                heard += &format!(" {text}")
            }
            ui::SurfaceEvent::Resized(size) => heard += &format!(" {} wide", size.columns),
            ui::SurfaceEvent::Idle | ui::SurfaceEvent::Closed => return format!("{heard} closed"),
        }
    }
}

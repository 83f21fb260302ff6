//! Runs shell hooks in Claude Code's form. This file maps pinion's events to that form's, and the outcomes back.

mod runner;
mod tool_forms;

use pinion_sdk::hooks::{Call, Hooks, Input, Verdict};
use pinion_sdk::tool::limits::with_note;
use pinion_sdk::tool::{Output, Result};
use pinion_sdk::{scratch, ui};
use serde_json::{Value, json};

use runner::run;

/// What hooks have printed for the model waits here for the next prompt.
const CONTEXT: &str = "context";
const STOP_BLOCKS: &str = "stop blocks";
const MAX_STOP_BLOCKS: u32 = 10;

struct ShellHooks;

fn keep_context(texts: Vec<String>) -> Result<()> {
    Ok(scratch::set(CONTEXT, &[scratch::get(CONTEXT).unwrap_or_default(), texts].concat())?)
}

fn call_data(call: &Call) -> Value {
    json!({"tool_name": tool_forms::name(call), "tool_input": tool_forms::input(call), "tool_use_id": call.id})
}

impl Hooks for ShellHooks {
    fn input(input: Input) -> Result<Verdict<Input>> {
        let outcome = run("UserPromptSubmit", &[], json!({"prompt": input.text}))?;
        let Some(reason) = outcome.block.or(outcome.halt) else {
            return keep_context(outcome.context).map(|()| Verdict::Pass);
        };
        ui::warn(format!("A hook blocked the prompt: {reason}"));
        Ok(Verdict::Block(reason))
    }

    fn tool_call(call: Call) -> Result<Verdict<Value>> {
        let outcome = run("PreToolUse", &tool_forms::aliases(&call), call_data(&call))?;
        if !outcome.context.is_empty() {
            scratch::set(&call.id, &outcome.context)?;
        }
        let is_declined = |reason: &String| {
            !ui::confirm(&format!("Allow {}?", call.name), &format!("{reason}\n{:#}", call.arguments))
        };
        Ok(match outcome.block.or(outcome.halt).or_else(|| outcome.ask.filter(is_declined)) {
            Some(reason) => Verdict::Block(reason),
            None => outcome.input.map_or(Verdict::Pass, |input| Verdict::Change(tool_forms::arguments(&call, input))),
        })
    }

    fn tool_result(call: Call, output: Output) -> Result<Verdict<Output>> {
        let (mut data, text) = (call_data(&call), output.to_text());
        data["tool_response"] =
            json!({"stdout": text, "success": !output.is_error(), "filePath": data["tool_input"]["file_path"]});
        data["error"] = output.is_error().then_some(&*text).into();
        let event = if output.is_error() { "PostToolUseFailure" } else { "PostToolUse" };
        let outcome = run(event, &tool_forms::aliases(&call), data)?;
        let earlier: Vec<String> = scratch::get(&call.id).unwrap_or_default();
        scratch::remove(&call.id);
        let said = earlier.into_iter().chain(outcome.context).chain(outcome.block).collect::<Vec<_>>().join("\n");
        Ok(if said.is_empty() {
            Verdict::Pass
        } else {
            Verdict::Change(output.with_text(with_note(&text, &format!("A hook says: {said}"))))
        })
    }

    fn event(name: &str, data: Value) -> Result<Verdict<Value>> {
        let reason = data["reason"].as_str().unwrap_or_default();
        match name {
            "session_start" => {
                runner::warn_of_unsupported()?;
                let source = if ["startup", "resume"].contains(&reason) { reason } else { "clear" };
                keep_context(run("SessionStart", &[source], json!({"source": source}))?.context)?;
            }
            "session_shutdown" => {
                _ = run("SessionEnd", &[], json!({"reason": if reason == "new" { "clear" } else { "other" }}))?
            }
            "session_before_compact" => {
                let trigger = if reason == "manual" { reason } else { "auto" };
                run(
                    "PreCompact",
                    &[trigger],
                    json!({"trigger": trigger, "custom_instructions": data["instructions"]}),
                )?;
            }
            "before_agent_start" => {
                let context = scratch::get::<Vec<String>>(CONTEXT).unwrap_or_default().join("\n");
                [CONTEXT, STOP_BLOCKS].into_iter().for_each(scratch::remove);
                if !context.is_empty() {
                    return Ok(Verdict::Change(
                        json!({"messages": [{"customType": "hook", "content": context, "display": false}]}),
                    ));
                }
            }
            _ => return before_stop(&data["text"]),
        }
        Ok(Verdict::Pass)
    }
}

fn before_stop(text: &Value) -> Result<Verdict<Value>> {
    let data = json!({"stop_hook_active": scratch::get::<u32>(STOP_BLOCKS).is_some(), "last_assistant_message": text});
    let outcome = run("Stop", &[], data)?;
    if let Some(reason) = outcome.halt {
        return Ok(Verdict::Block(reason));
    }
    let Some(reason) = outcome.block else { return Ok(Verdict::Pass) };
    Ok(Verdict::Change(match scratch::count(STOP_BLOCKS)? {
        MAX_STOP_BLOCKS.. => {
            json!({"fail": format!("A Stop hook still blocks after {MAX_STOP_BLOCKS} tries: {reason}")})
        }
        _ => json!({"message": format!("[A hook says that you are not done:]\n{reason}")}),
    }))
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), hooks: ShellHooks }

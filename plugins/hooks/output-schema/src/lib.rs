//! `--output-schema FILE`. The model answers by calling a tool, so this works on every API, and the host checks the fit.

use pinion_sdk::hooks::{Hooks, Verdict};
use pinion_sdk::tool::{Call, Failure, Output, Result, Tool};
use pinion_sdk::{ToolDefinition, scratch, session, state, tools};
use serde_json::{Value, json};

const FLAG: &str = "output-schema";
const TOOL: &str = "final_answer";
const INSTRUCTION: &str = "When you are done, give your answer by calling final_answer. Nothing else is read.";
/// A tool's arguments are an object, so any other answer goes into this field.
const FIELD: &str = "value";
const ANSWER: &str = "answer";
const TRIES: &str = "tries";
const MAX_TRIES: u32 = 5;

fn schema() -> Result<Value> {
    let schema = serde_json::from_str::<Value>(&state::flag(FLAG).unwrap_or_default());
    let schema = schema.map_err(|cause| Failure(format!("The output schema is not valid JSON: {cause}.")))?;
    if schema.is_object() { Ok(schema) } else { Err(Failure::new("The output schema must be a JSON object.")) }
}

/// Some APIs refuse a tool whose schema has a choice at its root.
fn is_wrapped(schema: &Value) -> bool {
    schema["type"] != "object"
        || ["anyOf", "oneOf", "allOf", "$ref"].iter().any(|keyword| schema.get(keyword).is_some())
}

fn parameters(mut schema: Value) -> Value {
    if !is_wrapped(&schema) {
        return schema;
    }
    move_references(&mut schema);
    schema.as_object_mut().into_iter().for_each(|root| root.retain(|key, _| key != "$id" && key != "$schema"));
    json!({"type": "object", "properties": {FIELD: schema}, "required": [FIELD]})
}

fn move_references(schema: &mut Value) {
    if let Some(Value::String(reference)) = schema.get_mut("$ref")
        && (reference == "#" || reference.starts_with("#/"))
    {
        reference.insert_str(1, &format!("/properties/{FIELD}"));
    }
    match schema {
        Value::Object(fields) => fields.values_mut().for_each(move_references),
        Value::Array(items) => items.iter_mut().for_each(move_references),
        _ => {}
    }
}

fn offer_tool() -> Result<()> {
    let (description, parameters) =
        ("Give your final answer. This ends the task.".into(), parameters(schema()?).to_string());
    tools::add(&ToolDefinition { name: TOOL.into(), description, parameters })?;
    Ok(tools::set_hidden(TOOL, false)?)
}

#[derive(serde::Deserialize)]
struct Answer(Value);

impl Tool for Answer {
    fn run(mut self, _: &Call) -> Result<Output> {
        if session::is_subagent()? {
            return Err(Failure::new("This tool is for the main agent. Give your answer as your reply."));
        }
        let answer = if is_wrapped(&schema()?) { self.0[FIELD].take() } else { self.0 };
        // It is kept in a list, since null can be an answer.
        scratch::set(ANSWER, &[answer])?;
        Ok(Output::text("The answer is recorded.").with_details(json!({"terminate": true})))
    }
}

struct OutputSchema;

impl Hooks for OutputSchema {
    fn event(name: &str, data: Value) -> Result<Verdict<Value>> {
        match name {
            // Over RPC, the next prompt may have no schema.
            "agent_settled" => Ok(tools::set_hidden(TOOL, true).map(|()| Verdict::Pass)?),
            _ if state::flag(FLAG).is_none() => Ok(Verdict::Pass),
            "before_stop" => finish(data["text"].as_str().unwrap_or_default()),
            _ => {
                [ANSWER, TRIES].into_iter().for_each(scratch::remove);
                // A run that ends with no answer prints nothing.
                session::set_result("")?;
                Ok(match offer_tool() {
                    _ if name == "session_start" => Verdict::Pass,
                    Ok(()) => Verdict::Change(json!({"append": INSTRUCTION})),
                    Err(Failure(reason)) => Verdict::Change(json!({"fail": reason})),
                })
            }
        }
    }
}

fn finish(text: &str) -> Result<Verdict<Value>> {
    session::set_result("")?;
    offer_tool()?;
    let problem = if scratch::get::<Value>(ANSWER).is_some() { None } else { take_as_answer(text)? };
    if let Some([answer]) = scratch::get::<[Value; 1]>(ANSWER) {
        // If another plugin sends the model back to work, it has to answer again.
        scratch::remove(ANSWER);
        session::append(ANSWER, &answer)?;
        return Ok(session::set_result(&answer.to_string()).map(|()| Verdict::Pass)?);
    }
    let problem = problem.map(|problem| format!(" {problem}")).unwrap_or_default();
    Ok(Verdict::Change(match scratch::count(TRIES)? {
        MAX_TRIES.. => {
            json!({"fail": format!("The model gave no answer that fits the schema in {MAX_TRIES} tries.{problem}")})
        }
        _ => json!({"message": format!("[{INSTRUCTION}{problem}]")}),
    }))
}

/// Some models write the JSON as their reply. Returns why it does not fit, if it is JSON and does not.
fn take_as_answer(text: &str) -> Result<Option<String>> {
    let bare = text.trim().trim_start_matches("```json").trim_matches('`');
    let Ok(value) = serde_json::from_str::<Value>(bare) else { return Ok(None) };
    let output = tools::call(TOOL, &if is_wrapped(&schema()?) { json!({FIELD: value}) } else { value })?;
    Ok(output.is_error().then(|| output.to_text()))
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), tool: Answer, hooks: OutputSchema }

//! Acts out what a program does over `--mode rpc` or `--mode acp`.

use std::process::Command;
use std::sync::LazyLock;

use jsonschema::Validator;
use pinion_test_support::{Rpc, World};
use serde_json::{Value, json};

use crate::expect::{is_like, select};

static SCHEMAS: LazyLock<[Validator; 2]> = LazyLock::new(|| {
    [pinion_rpc::input_schema(), pinion_rpc::output_schema()].map(|schema| jsonschema::validator_for(&schema).unwrap())
});

/// The roots that expectations and `@` paths start from.
pub fn roots(records: &[Value]) -> Value {
    let is_response = |record: &&Value| {
        record["type"] == "response" || (record.get("jsonrpc").is_some() && record.get("method").is_none())
    };
    let updates: Vec<_> = records.iter().filter_map(|record| record["params"].get("update")).collect();
    json!({"events": records, "responses": Vec::from_iter(records.iter().filter(is_response)), "updates": updates})
}

/// Returns the exit code, stdout and stderr.
pub fn act_out(world: &World, mut command: Command, script: &str) -> Result<(Option<i32>, String, String), String> {
    let is_acp = command.get_args().any(|argument| argument == "acp");
    let errors = world.home.with_file_name("stderr");
    command.args(["--mode", if is_acp { "acp" } else { "rpc" }]).stderr(std::fs::File::create(&errors).unwrap());
    let (mut client, mut waited) = (Rpc::spawn(&mut command), 0);
    for (number, line) in script.lines().map(str::trim).filter(|line| !line.is_empty()).enumerate() {
        let (verb, rest) = line.split_once(' ').filter(|_| !line.starts_with('{')).unwrap_or(("ask", line));
        let record = || filled_in(serde_json::from_str(rest).unwrap(), &roots(&client.seen));
        let failed = |problem| format!("at `{line}`, {problem}");
        match verb {
            "ask" | "send" => {
                let mut record = record();
                if is_acp {
                    record["jsonrpc"] = "2.0".into();
                }
                if verb == "ask" {
                    record["id"] = format!("line-{number}").into();
                }
                client.send(record.clone());
                if verb == "ask" {
                    let place = client
                        .find(0, |seen| seen["id"] == record["id"] && seen["type"] != "bash_execution_update")
                        .map_err(failed)?;
                    if client.seen[place]["success"] == true {
                        SCHEMAS[0].validate(&record).map_err(|misfit| failed(misfit.to_string()))?;
                    }
                }
            }
            "raw" => client.send(rest),
            "wait" => {
                let pattern = record();
                waited = 1 + client.find(waited, |seen| is_like(seen, &pattern)).map_err(failed)?;
            }
            "sh" => _ = crate::run::shell(world, rest)?,
            _ => return Err(format!("`{line}` is nothing that a client does")),
        }
    }
    let exit = client.hang_up();
    if let Some(misfit) = client.seen.iter().find(|record| !is_acp && !SCHEMAS[1].is_valid(record)) {
        return Err(format!("this does not fit the schema: {misfit}"));
    }
    Ok((
        exit,
        client.seen.iter().map(|record| format!("{record}\n")).collect(),
        std::fs::read_to_string(errors).unwrap(),
    ))
}

fn filled_in(value: Value, roots: &Value) -> Value {
    match value {
        Value::String(ref text) if let Some(path) = text.strip_prefix('@') => {
            select(roots, &path.split('/').collect::<Vec<_>>())
                .unwrap_or_else(|| panic!("there is nothing at {path}: {roots}"))
        }
        Value::Object(fields) => fields.into_iter().map(|(name, field)| (name, filled_in(field, roots))).collect(),
        other => other,
    }
}

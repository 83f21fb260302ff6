//! Checks a call's arguments against its tool's schema.

pub(crate) mod parse;
mod repair;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use jsonschema::{ValidationError, Validator};
use pinion_types::ToolDefinition;
use repair::Repair;
pub(crate) use repair::match_name;
use serde_json::Value;

const MAX_PROBLEMS: usize = 8;
const MAX_QUOTED_CHARS: usize = 200;

/// Each tool's schema, and what it was compiled to at the tool's last call.
#[derive(Default)]
pub(crate) struct Validators(Mutex<HashMap<String, (Value, Arc<Validator>)>>);

impl Validators {
    fn of(&self, tool: &ToolDefinition) -> Option<Arc<Validator>> {
        let mut known = self.0.lock().unwrap();
        if known.get(&tool.name).is_none_or(|(schema, _)| *schema != tool.parameters) {
            let validator = jsonschema::validator_for(&tool.parameters).ok()?;
            known.insert(tool.name.clone(), (tool.parameters.clone(), validator.into()));
        }
        Some(known[&tool.name].1.clone())
    }
}

/// Mends what models often get slightly wrong. Otherwise says what is wrong, for the model.
pub(crate) fn conform(validators: &Validators, tool: &ToolDefinition, arguments: &mut Value) -> Result<(), String> {
    let name = &tool.name;
    // Servers have schemas that refer to the web, or use another dialect's patterns. They check for themselves.
    let Some(validator) = validators.of(tool) else { return Ok(()) };
    if !validator.is_valid(arguments) {
        Repair::new(&tool.parameters, arguments).value(&tool.parameters, arguments);
    }
    repair::whole_numbers(&tool.parameters, arguments);
    let describe = |problem: ValidationError| match problem.instance_path().as_str().strip_prefix('/') {
        Some(place) => format!("- {place}: {}", problem.masked_with("the value")),
        None => format!("- {}", problem.masked_with("the value")),
    };
    let problems: Vec<_> = validator.iter_errors(arguments).take(MAX_PROBLEMS).map(describe).collect();
    if problems.is_empty() {
        return Ok(());
    }
    Err(format!(
        "The arguments of {name} do not match its schema:\n{}\nCorrect them and call it again.",
        problems.join("\n")
    ))
}

pub(crate) fn explain_malformed(tool: &str, text: &str) -> String {
    let cause = match pinion_types::parse_storable(text) {
        Ok(_) => "a JSON object".into(),
        Err(cause) => format!("valid JSON ({cause})"),
    };
    let start: String = text.chars().take(MAX_QUOTED_CHARS).collect();
    format!(
        "The arguments of {tool} are not {cause}, so it did not run. Call it again with one JSON object.\nReceived: {start}"
    )
}

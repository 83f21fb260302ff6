//! Imports from Codex.

use std::path::Path;

use pinion_config::{Context, Variables, read_text};
use pinion_error::{Error, Result};
use pinion_types::Object;
use serde_json::{Value, json};

use crate::report::Imported;
use crate::servers::{Server, literal};

/// Copies the MCP servers and the instructions in `from`, or else in `$CODEX_HOME` or `~/.codex`.
pub fn import_from_codex(context: &Context, from: Option<&Path>) -> Result<Imported> {
    let named = from.map(Path::to_owned).or_else(|| context.variables.path("CODEX_HOME"));
    let folder = context.resolve(named.unwrap_or("~/.codex".into()));
    if !folder.is_dir() {
        let folder = folder.display();
        return Err(Error::Invalid(format!("Codex's folder was not found at {folder}. Specify it with --from DIR.")));
    }
    let mut done = Imported::new("Codex");
    let count = read_config(&folder.join("config.toml"))
        .and_then(|config| done.servers(context, &config["mcp_servers"], |entry| convert(entry, &context.variables)));
    done.record(count, "MCP server");
    let count = done.instructions(context, &folder, &["AGENTS.override.md", "AGENTS.md"]);
    done.record(count, "instruction file");
    Ok(done)
}

fn read_config(file: &Path) -> Result<Value> {
    let text = read_text(file)?.unwrap_or_default();
    // The parser's own message quotes the line, which can hold a key.
    toml::from_str(&text).map_err(|cause| {
        let line =
            1 + text.bytes().take(cause.span().map_or(0, |span| span.start)).filter(|byte| *byte == b'\n').count();
        Error::file(file, format!("{} at line {line}.", cause.message().trim_end()))
    })
}

fn convert(entry: &Value, variables: &Variables) -> Result<Server, String> {
    let (mut fields, mut dropped) = (json!({}), Vec::new());
    for (key, value) in entry.as_object().into_iter().flatten() {
        let unfit = || format!("its {key} has the wrong type");
        let target = if key.ends_with("headers") { "headers" } else { "env" };
        // Codex leaves out a variable that is not set, where pinion would refuse to start the server.
        let mut refer = |name: &str, variable: &str| match variables.get(variable) {
            Some(_) => fields[target][name] = format!("${{{variable}}}").into(),
            None => dropped.push(format!("the unset variable {variable}")),
        };
        match key.as_str() {
            "command" | "args" | "cwd" | "url" | "enabled" => fields[key] = value.clone(),
            "tool_timeout_sec" => fields["timeout"] = value.clone(),
            "env" | "http_headers" => {
                for (name, text) in table(value).ok_or_else(unfit)? {
                    fields[target][name] = literal(text).into();
                }
            }
            "env_vars" => names(value).ok_or_else(unfit)?.into_iter().for_each(|name| refer(name, name)),
            "env_http_headers" => {
                table(value).ok_or_else(unfit)?.into_iter().for_each(|(name, variable)| refer(name, variable));
            }
            "bearer_token_env_var" => {
                fields["headers"]["Authorization"] =
                    format!("Bearer ${{{}}}", value.as_str().ok_or_else(unfit)?).into();
            }
            "scopes" => fields["oauth"]["scope"] = names(value).ok_or_else(unfit)?.join(" ").into(),
            "enabled_tools" | "disabled_tools" => _ = names(value).ok_or_else(unfit)?,
            _ => dropped.push(key.clone()),
        }
    }
    let mut exposures = Object::new();
    if let Some(enabled) = names(&entry["enabled_tools"]) {
        fields["exposure"] = "hidden".into();
        exposures.extend(enabled.into_iter().map(|tool| (tool.into(), "codemode".into())));
    }
    exposures.extend(names(&entry["disabled_tools"]).into_iter().flatten().map(|tool| (tool.into(), "hidden".into())));
    if !exposures.is_empty() {
        fields["toolExposure"] = exposures.into();
    }
    Ok(Server { fields, dropped })
}

fn table(value: &Value) -> Option<Vec<(&str, &str)>> {
    value.as_object()?.iter().map(|(name, text)| Some((name.as_str(), text.as_str()?))).collect()
}

/// An item of `env_vars` can also be a table with a name.
fn names(value: &Value) -> Option<Vec<&str>> {
    value.as_array()?.iter().map(|item| item.get("name").unwrap_or(item).as_str()).collect()
}

//! Imports from Claude Code.

use std::path::Path;

use pinion_config::claude::{EXPANDED_FIELDS, Part, convert_server, parts, strings_in};
use pinion_config::{Context, read_json};
use pinion_error::{Error, Result};
use pinion_types::Object;
use serde_json::Value;

use crate::report::Imported;
use crate::servers::{LIST, Server, literal};

const STATE_FILE: &str = ".claude.json";
const OTHER_FIELDS: [&str; 4] = ["type", "cwd", "timeout", "oauth"];

/// Copies the MCP servers and the instructions in `from`, or else in `$CLAUDE_CONFIG_DIR` or the home folder.
pub fn import_from_claude(context: &Context, from: Option<&Path>) -> Result<Imported> {
    let named = from.map(Path::to_owned).or_else(|| context.variables.path("CLAUDE_CONFIG_DIR"));
    let folder = context.resolve(named.as_deref().unwrap_or(Path::new("~/.claude")));
    // The file is beside the default folder, but inside any other.
    let is_beside = named.is_none() || (folder.ends_with(".claude") && !folder.join(STATE_FILE).exists());
    let file = if is_beside { folder.with_file_name(STATE_FILE) } else { folder.join(STATE_FILE) };
    if !folder.is_dir() && !file.is_file() {
        return Err(Error::Invalid(format!(
            "Claude Code's folder was not found at {}. Specify it with --from DIR.",
            folder.display()
        )));
    }
    let mut done = Imported::new("Claude Code");
    let count = read_json::<Value>(&file).and_then(|state| {
        done.left.extend(servers_of_projects(&state));
        done.servers(context, &state[LIST], convert)
    });
    done.record(count, "MCP server");
    let count = done.instructions(context, &folder, &["CLAUDE.md"]);
    done.record(count, "instruction file");
    Ok(done)
}

/// In the user's file they would run in every project, and in a project's their keys could be committed.
fn servers_of_projects(state: &Value) -> impl Iterator<Item = String> {
    state["projects"].as_object().into_iter().flatten().flat_map(|(folder, project)| {
        project[LIST].as_object().into_iter().flatten().map(move |(name, _)| {
            format!(
                "The MCP server {name:?} was not imported: it is only for {folder}. Add it there with `pinion mcp add \
                 -l`."
            )
        })
    })
}

fn convert(entry: &Value) -> Result<Server, String> {
    if let Some(kind) = entry["type"].as_str().filter(|kind| !["stdio", "http", "streamable-http"].contains(kind)) {
        return Err(format!(
            "the transport {kind:?} is not supported. Add its streamable HTTP URL with `pinion mcp add`"
        ));
    }
    let (mut fields, mut dropped) = (Object::new(), Vec::new());
    for (key, mut value) in entry.as_object().cloned().unwrap_or_default() {
        if EXPANDED_FIELDS.contains(&&*key) {
            for text in strings_in(&mut value) {
                *text = convert_text(&key, text)?;
            }
        } else if !OTHER_FIELDS.contains(&&*key) {
            dropped.push(key);
            continue;
        }
        fields.insert(key, value);
    }
    let mut fields = fields.into();
    convert_server(&mut fields);
    if let Some(Value::String(secret)) = fields.pointer_mut("/oauth/clientSecret") {
        *secret = literal(secret);
    }
    Ok(Server { fields, dropped })
}

/// pinion's own file has variables only in `env` and `headers`, and no defaults for them.
fn convert_text(field: &str, text: &str) -> Result<String, String> {
    let has_variables = matches!(field, "env" | "headers");
    let convert = |part| match part {
        Part::Text(text) if has_variables => Ok(literal(text)),
        Part::Text(text) => Ok(text.to_owned()),
        Part::Variable(name, None) if has_variables => Ok(format!("${{{name}}}")),
        Part::Variable(name, _) => {
            Err(format!("mcp.json cannot expand {name} as its {field} does. Run `pinion mcp add` with the value"))
        }
    };
    parts(text).into_iter().map(convert).collect()
}

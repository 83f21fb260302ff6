//! Adds another agent's MCP servers to the user's `mcp.json`.

use pinion_config::{Context, MCP_FILE, edit, read_json};
use pinion_error::{Error, Result};
use serde_json::Value;

use crate::report::Imported;

pub(crate) const LIST: &str = "mcpServers";

/// A server in pinion's form.
pub(crate) struct Server {
    pub fields: Value,
    /// The settings that could not be brought along.
    pub dropped: Vec<String>,
}

/// Writes text so that `env` and `headers` take it as it is.
pub(crate) fn literal(text: &str) -> String {
    let text = text.replace('$', "$$");
    if text.starts_with('!') { format!("${text}") } else { text }
}

impl Imported {
    /// Adds the servers whose names are free. An error of `convert` is the end of a sentence, and quotes no value.
    pub(crate) fn servers(
        &mut self,
        context: &Context,
        theirs: &Value,
        convert: impl Fn(&Value) -> Result<Server, String>,
    ) -> Result<usize> {
        let file = context.agent_dir.join(MCP_FILE);
        let (own, mut count) = (read_json::<Value>(&file)?[LIST].take(), 0);
        if !own.is_object() && !own.is_null() {
            return Err(Error::file(&file, format!("{LIST} must be an object, with an entry for each name.")));
        }
        for (name, entry) in theirs.as_object().into_iter().flatten() {
            let is_usable = entry["command"].is_string() || entry["url"].is_string();
            let server = if is_usable { convert(entry) } else { Err("it has no command and no url".into()) };
            match (server, own.get(name)) {
                (Ok(server), Some(existing)) if server.fields == *existing => {}
                (_, Some(_)) => self.left.push(format!("Kept pinion's existing MCP server {name:?}.")),
                (Err(cause), None) => self.left.push(format!("The MCP server {name:?} was not imported: {cause}.")),
                (Ok(Server { fields, dropped }), None) => {
                    edit::set::<Value>(&file, &[LIST, name], Some(fields))?;
                    count += 1;
                    if !dropped.is_empty() {
                        self.left.push(format!("The MCP server {name:?} was imported without {}.", dropped.join(", ")));
                    }
                }
            }
        }
        Ok(count)
    }
}

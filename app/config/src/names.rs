//! The names of files in the agent directory, and the rule for names that users choose.

use pinion_error::{Error, Result};

/// The settings, in the agent directory or a project's folder.
pub const SETTINGS_FILE: &str = "settings.json";
/// The key bindings.
pub const KEYBINDINGS_FILE: &str = "keybindings.json";
/// The user's providers and models.
pub const MODELS_FILE: &str = "models.json";
/// The providers' keys and sign-ins.
pub const AUTH_FILE: &str = "auth.json";
/// The list of MCP servers, where pi keeps it. It is hidden from commands and needs trust before any plugin is read.
pub const MCP_FILE: &str = "mcp.json";
/// The folder with all other lists of endpoints, which is treated like [`MCP_FILE`].
pub const ENDPOINTS_FOLDER: &str = "endpoints";
/// The endpoints' sign-ins.
pub const ENDPOINT_AUTH_FILE: &str = "endpoint-auth.json";
/// The folder with each extension's private folder.
pub const EXTENSION_DATA_FOLDER: &str = "extension-data";
/// The folder with the values that plugins store.
pub const PLUGIN_STATE_FOLDER: &str = "plugin-state";
/// The folder with a server's socket and token.
pub const SERVER_FOLDER: &str = "server";
/// The names of an instruction file. The first of these in each folder counts.
pub const INSTRUCTION_FILES: [&str; 7] =
    ["AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "agents.md", "CLAUDE.md", "CLAUDE.MD", "claude.md"];

const MAX_ID_BYTES: usize = 128;

/// The file of a list of endpoints. A plugin names the list and sees its fields, so no name may lead to `auth.json`.
pub fn endpoints_file(list: &str) -> String {
    Some(format!("{list}.json")).filter(|name| name == MCP_FILE).unwrap_or(format!("{ENDPOINTS_FOLDER}/{list}.json"))
}

/// Returns `name` if it is safe in a file's name. `what` says in the error what is being named.
pub fn check_name<'a>(what: &str, name: &'a str) -> Result<&'a str> {
    let is_edge = |c: char| c.is_ascii_alphanumeric();
    let is_fit =
        name.starts_with(is_edge) && name.ends_with(is_edge) && name.chars().all(|c| is_edge(c) || "._-".contains(c));
    if is_fit && name.len() <= MAX_ID_BYTES {
        return Ok(name);
    }
    Err(Error::Invalid(format!(
        "{name:?} is not a valid {what}. Use up to {MAX_ID_BYTES} letters, digits, `.`, `_` and `-`, starting and \
         ending with a letter or digit."
    )))
}

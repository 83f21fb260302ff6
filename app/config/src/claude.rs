//! The files that a project has for Claude Code, and the syntax of their values.

use std::path::{Path, PathBuf};

use pinion_error::{Error, Result};
use pinion_types::Object;
use serde_json::{Value, json};

use crate::files::{parse_json, read_text};

/// A project's list of MCP servers, at the top of the workspace.
pub const MCP_FILE: &str = ".mcp.json";
pub(crate) const FOLDER: &str = ".claude";
pub(crate) const SETTINGS_FILES: [&str; 2] = [".claude/settings.json", ".claude/settings.local.json"];
const RESOURCE_FOLDERS: [&str; 3] = [".claude/skills", ".claude/commands", ".claude/agents"];

/// The files and folders that pinion reads. They need not exist.
pub fn sources(workspace: &Path) -> impl Iterator<Item = PathBuf> {
    RESOURCE_FOLDERS.map(|name| workspace.join(name)).into_iter().chain(pinned_files(workspace))
}

/// The files that can start programs, and so are kept as the user trusted them.
pub(crate) fn pinned_files(workspace: &Path) -> impl Iterator<Item = PathBuf> {
    SETTINGS_FILES.into_iter().chain([MCP_FILE]).map(|name| workspace.join(name))
}

/// The part of such a file that pinion uses, if it has one.
///
/// Of the settings that is only `hooks`. Claude Code often rewrites the other keys, which must not need new trust.
pub(crate) fn used_text(file: &Path) -> Result<Option<String>> {
    let text = if file.is_file() { read_text(file)? } else { None };
    let Some(text) = text else { return Ok(None) };
    let mut all: Object = parse_json(file, text.clone())?;
    if file.ends_with(MCP_FILE) {
        return Ok(Some(text));
    }
    match all.remove("hooks") {
        None | Some(Value::Null) => Ok(None),
        Some(Value::Object(hooks)) => Ok((!hooks.is_empty()).then(|| json!({"hooks": hooks}).to_string())),
        Some(_) => Err(Error::file(file, "hooks must be an object, with a list for each event.")),
    }
}

/// Renames and converts the fields of an MCP server that pinion has in another form.
pub fn convert_server(fields: &mut Value) {
    if let Some(milliseconds) = fields["timeout"].as_f64() {
        fields["timeout"] = (milliseconds / 1000.0).into();
    }
    if let Some(oauth) = fields.get_mut("oauth").and_then(Value::as_object_mut)
        && let Some(scopes) = oauth.shift_remove("scopes").filter(Value::is_string)
    {
        oauth.insert("scope".into(), scopes);
    }
}

/// The fields of an MCP server whose values can name variables.
pub const EXPANDED_FIELDS: [&str; 5] = ["command", "args", "env", "url", "headers"];

/// The strings of such a field: itself, its items or its values.
pub fn strings_in(field: &mut Value) -> Vec<&mut String> {
    match field {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter_mut().flat_map(strings_in).collect(),
        Value::Object(fields) => fields.values_mut().flat_map(strings_in).collect(),
        _ => Vec::new(),
    }
}

/// A part of one of those strings.
#[derive(Debug, PartialEq)]
pub enum Part<'a> {
    /// Text in which no character is special.
    Text(&'a str),
    /// The name and the default of `${NAME}` or `${NAME:-default}`.
    Variable(&'a str, Option<&'a str>),
}

/// Splits a string into its text and its variables.
pub fn parts(text: &str) -> Vec<Part<'_>> {
    let (mut parts, mut done) = (Vec::new(), 0);
    for (start, _) in text.match_indices("${") {
        let Some((inside, _)) = text[start + 2..].split_once('}') else { break };
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
        if start >= done && is_variable_name(name) {
            parts.extend([Part::Text(&text[done..start]), Part::Variable(name, default)]);
            done = start + "${}".len() + inside.len();
        }
    }
    parts.push(Part::Text(&text[done..]));
    parts
}

fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

#[cfg(test)]
mod tests {
    use super::Part::{Text, Variable};
    use super::parts;

    #[test]
    fn only_a_name_in_braces_is_a_variable() {
        let expected = [Text("é"), Variable("A", None), Text("/"), Variable("B_1", Some("x:-y")), Text("")];
        assert_eq!(parts("é${A}/${B_1:-x:-y}"), expected);
        for text in ["$A", "!a $$", "${}", "${1}", "${a b}", "${A"] {
            assert_eq!(parts(text), [Text(text)]);
        }
    }
}

//! A configured value that may be a key: text, `$NAME` or `${NAME}` in it, or `!command`.

use std::process::Stdio;
use std::time::Duration;

use pinion_config::Variables;
use serde::Deserialize;

/// This is long enough to unlock a password manager.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(60);

/// A configured value that may be a key.
#[derive(Clone, Deserialize)]
#[serde(from = "String")]
pub struct Secret(Kind);

#[derive(Clone)]
enum Kind {
    Template(Vec<Part>),
    Command(String),
}

#[derive(Clone)]
enum Part {
    Text(String),
    Variable(String),
}

impl From<String> for Secret {
    fn from(value: String) -> Self {
        if let Some(command) = value.strip_prefix('!') {
            return Self(Kind::Command(command.into()));
        }
        let (mut parts, mut rest) = (Vec::new(), value.as_str());
        while let Some((text, after)) = rest.split_once('$') {
            let (part, remaining) = after_dollar(after);
            parts.extend([Part::Text(text.into()), part]);
            rest = remaining;
        }
        parts.push(Part::Text(rest.into()));
        Self(Kind::Template(parts))
    }
}

fn after_dollar(text: &str) -> (Part, &str) {
    let name_length = |text: &str| match text.starts_with(|c: char| c.is_ascii_digit()) {
        true => 0,
        false => text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len()),
    };
    let braced = text.strip_prefix('{').and_then(|inner| inner.split_once('}'));
    match (braced, name_length(text)) {
        (Some((name, rest)), _) if !name.is_empty() && name_length(name) == name.len() => {
            (Part::Variable(name.into()), rest)
        }
        _ if text.starts_with(['$', '!']) => (Part::Text(text[..1].into()), &text[1..]),
        (_, 0) => (Part::Text("$".into()), text),
        (_, length) => (Part::Variable(text[..length].into()), &text[length..]),
    }
}

impl Secret {
    pub(crate) fn literal(text: &str) -> Self {
        Self(Kind::Template(vec![Part::Text(text.into())]))
    }

    /// Whether the value comes from a command.
    pub fn is_command(&self) -> bool {
        matches!(self.0, Kind::Command(_))
    }

    /// The environment variables that it reads.
    pub(crate) fn variables(&self) -> impl Iterator<Item = &str> {
        let parts = if let Kind::Template(parts) = &self.0 { &parts[..] } else { &[] };
        parts.iter().filter_map(|part| if let Part::Variable(name) = part { Some(name.as_str()) } else { None })
    }

    /// The value, without running anything. It is `None` for a command, and an error for a variable that is not set.
    pub(crate) fn expand(&self, variables: &Variables) -> Result<Option<String>, String> {
        let Kind::Template(parts) = &self.0 else { return Ok(None) };
        let texts = parts.iter().map(|part| match part {
            Part::Text(text) => Ok(text.as_str()),
            Part::Variable(name) => {
                variables.text(name).ok_or_else(|| format!("the environment variable {name} is not set"))
            }
        });
        // Keys are pasted, and read from files with a line end.
        Ok(Some(texts.collect::<Result<String, _>>()?.trim().into()))
    }

    /// A command is the user's own, so it runs outside the sandbox. It runs anew each time, since tokens expire.
    pub async fn resolve(&self, variables: &Variables) -> Result<String, String> {
        let Kind::Command(command) = &self.0 else { return Ok(self.expand(variables)?.unwrap_or_default()) };
        let mut shell = tokio::process::Command::new("/bin/sh");
        shell.args(["-c", command]).env_clear().envs(&variables.0).stdin(Stdio::null()).kill_on_drop(true);
        // In the workspace, a relative path could name a script that the agent has written.
        shell.current_dir(variables.home().unwrap_or("/".into()));
        let ended = tokio::time::timeout(COMMAND_TIMEOUT, shell.output()).await;
        let output = ended
            .map_err(|_| format!("its command timed out after {COMMAND_TIMEOUT:?}"))?
            .map_err(|cause| format!("its command failed to start: {cause}"))?;
        match String::from_utf8_lossy(&output.stdout).trim() {
            _ if !output.status.success() => {
                let errors = String::from_utf8_lossy(&output.stderr);
                let last_line = errors.lines().last().unwrap_or_default();
                Err(format!("its command failed ({}) {last_line}", output.status))
            }
            "" => Err("its command printed nothing".into()),
            value => Ok(value.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn templates_expand() {
        let variables: Variables = [("KEY", "k\n"), ("A", "a"), ("EMPTY", "")].into_iter().collect();
        let unset = |name: &str| Err(format!("the environment variable {name} is not set"));
        for (template, expected) in [
            ("plain", Ok("plain")),
            ("KEY", Ok("KEY")),
            ("$KEY", Ok("k")),
            ("Bearer ${A}_$A.", Ok("Bearer a_a.")),
            ("$$A $!x", Ok("$A !x")),
            ("$1 $ ${} ${a b} ${A $é$", Ok("$1 $ ${} ${a b} ${A $é$")),
            ("$A_B", unset("A_B")),
            ("$EMPTY", unset("EMPTY")),
        ] {
            let expanded = Secret::from(template.to_owned()).expand(&variables);
            assert_eq!(expanded, expected.map(|text| Some(text.to_owned())), "{template}");
        }
    }
}

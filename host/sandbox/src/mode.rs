//! The sandbox's modes, by the names that users give them.

use std::fmt;
use std::str::FromStr;

/// How much the sandbox forbids.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    /// Write to the workspace and temp folders. Read everything but hidden files.
    #[default]
    Workspace,
    /// Nothing is forbidden. Commands still end with the session.
    Off,
}

impl FromStr for Mode {
    type Err = String;

    fn from_str(name: &str) -> Result<Mode, String> {
        match name {
            "workspace" => Ok(Mode::Workspace),
            "off" => Ok(Mode::Off),
            _ => Err(format!("there is no sandbox mode `{name}`; use `workspace` or `off`")),
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Mode::Workspace => "workspace",
            Mode::Off => "off",
        })
    }
}

//! The sandbox's modes, by the names that users give them.

use std::fmt;
use std::str::FromStr;

/// How much the sandbox forbids.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(try_from = "String")]
pub enum Mode {
    /// Write to the project, a temp folder and caches. Read those, the system and toolchains. Download packages.
    #[default]
    Workspace,
    /// As `Workspace`, but write only to the temp folder.
    ReadOnly,
    /// As `Workspace`, but read only the usual system folders, and download nothing unasked.
    Strict,
    /// Nothing is forbidden. Commands still end with the session.
    Off,
}

const NAMES: [(Mode, &str); 4] =
    [(Mode::Workspace, "workspace"), (Mode::ReadOnly, "read-only"), (Mode::Strict, "strict"), (Mode::Off, "off")];

impl Mode {
    /// Every mode.
    pub const ALL: [Mode; 4] = [Mode::Workspace, Mode::ReadOnly, Mode::Strict, Mode::Off];

    /// Whether it forbids all that `other` does.
    pub fn is_within(self, other: Mode) -> bool {
        self == other || other == Mode::Off || (other == Mode::Workspace && self != Mode::Off)
    }
}

impl FromStr for Mode {
    type Err = String;

    fn from_str(name: &str) -> Result<Mode, String> {
        let found = NAMES.iter().find(|(_, known)| known.eq_ignore_ascii_case(name)).map(|(mode, _)| *mode);
        found
            .ok_or_else(|| format!("there is no sandbox mode `{name}`; use {}", NAMES.map(|(_, name)| name).join(", ")))
    }
}

impl TryFrom<String> for Mode {
    type Error = String;

    fn try_from(name: String) -> Result<Mode, String> {
        name.parse()
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(NAMES[*self as usize].1)
    }
}

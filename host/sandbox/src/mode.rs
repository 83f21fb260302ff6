//! The sandbox's modes, by the names that users give them.

/// How much the sandbox forbids.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize, strum::Display, strum::EnumString,
)]
#[serde(try_from = "String", rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive, parse_err_ty = String, parse_err_fn = unknown_mode)]
pub enum Mode {
    /// Write to the project, a temp folder and caches. Read those, the system and toolchains. Download packages.
    #[default]
    Workspace,
    /// As `Workspace`, but write only to the temp folder.
    ReadOnly,
    /// As `Workspace`, but read only the usual system folders, and download nothing unasked.
    Strict,
    /// Both `Strict` and `ReadOnly`.
    StrictReadOnly,
    /// Nothing is forbidden. Commands still end with the session.
    Off,
}

impl Mode {
    /// The modes that users are offered.
    pub const ALL: [Mode; 4] = [Mode::Workspace, Mode::ReadOnly, Mode::Strict, Mode::Off];

    /// Whether the project cannot be changed.
    pub fn is_read_only(self) -> bool {
        matches!(self, Mode::ReadOnly | Mode::StrictReadOnly)
    }

    /// Whether reads and downloads are narrowed.
    pub fn is_strict(self) -> bool {
        matches!(self, Mode::Strict | Mode::StrictReadOnly)
    }

    /// Whether it forbids all that `other` does.
    pub fn is_within(self, other: Mode) -> bool {
        [other, Mode::StrictReadOnly].contains(&self)
            || other == Mode::Off
            || (other == Mode::Workspace && self != Mode::Off)
    }
}

fn unknown_mode(name: &str) -> String {
    format!("unknown sandbox mode `{name}`; use {}", Mode::ALL.map(|mode| mode.to_string()).join(", "))
}

impl TryFrom<String> for Mode {
    type Error = String;

    fn try_from(name: String) -> Result<Mode, String> {
        name.parse()
    }
}

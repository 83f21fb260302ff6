//! What is asked about. The mode is the value of the plugin's flag, so it carries over to the next session.

use pinion_sdk::tool::{Failure, Result};
use pinion_sdk::{state, ui};

const FLAG: &str = "approvals";

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Off,
    All,
    Commands,
}

impl Mode {
    pub fn current() -> Result<Self> {
        let word = match state::flag(FLAG) {
            Some(word) => word,
            None => state::setting("plugins.approvals.mode")?.unwrap_or_else(|| Self::Off.name().into()),
        };
        Self::named(&word).ok_or_else(|| Failure(format!("Unknown approval mode {word:?}. Use all, commands or off.")))
    }

    pub fn named(word: &str) -> Option<Self> {
        [Self::Off, Self::All, Self::Commands].into_iter().find(|mode| mode.name().eq_ignore_ascii_case(word.trim()))
    }

    fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::All => "all",
            Self::Commands => "commands",
        }
    }

    pub fn next(self) -> Self {
        match self {
            Self::Off => Self::All,
            Self::All => Self::Commands,
            Self::Commands => Self::Off,
        }
    }

    pub fn set(self) -> Result<()> {
        state::set_flag(FLAG, Some(self.name()))?;
        self.show();
        Ok(())
    }

    pub fn show(self) {
        let text = match self {
            Self::Off => "off",
            Self::All => "ask before edits and commands",
            Self::Commands => "ask before commands",
        };
        ui::set_status("mode", Some(text.into()));
    }
}

//! The flags of the terminal interface.

use std::path::PathBuf;

use clap::builder::PossibleValue;
use pinion::ResourceChoice;

use crate::modes::terminal::Start;

#[derive(Debug, clap::Args)]
pub struct TerminalFlags {
    /// Take the whole screen, or write into the terminal's own scrollback
    #[arg(long, value_name = "MODE", ignore_case = true, help_heading = "Terminal")]
    #[arg(value_parser = [PossibleValue::new("fullscreen"), PossibleValue::new("regular").alias("inline")])]
    tui_mode: Option<String>,

    /// The theme for this run: system, dark, light, a file's name, or LIGHT/DARK for a pair
    #[arg(long, value_name = "NAME", help_heading = "Terminal")]
    use_theme: Option<String>,

    /// Load this theme file, or those in this folder. Can be repeated
    #[arg(long, value_name = "PATH", help_heading = "Terminal")]
    theme: Vec<PathBuf>,

    /// Look for no other theme files
    #[arg(long, help_heading = "Terminal")]
    no_themes: bool,
}

impl TerminalFlags {
    pub fn start(&self) -> Start {
        Start {
            tui_mode: self.tui_mode.as_ref().map(|mode| mode.to_lowercase().replace("inline", "regular")),
            theme: self.use_theme.clone(),
            themes: ResourceChoice { discover: !self.no_themes, paths: self.theme.clone() },
            ..Start::default()
        }
    }
}

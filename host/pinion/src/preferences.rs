//! What a front end reads of the user's files. It needs no model and no session.

use std::path::PathBuf;

use pinion_types::Object;
use serde_json::Value;

use crate::config::{Config, KEYBINDINGS_FILE};
use crate::files::JsonFile;
use crate::resources::{Reader, ThemeFile, load_themes};
use crate::{Options, ResourceChoice, Result, confinement, loadout};

/// The settings, key bindings and themes that hold in one workspace.
pub struct Preferences {
    options: Options,
    config: Config,
}

impl Preferences {
    /// Reads the settings. It warns of nothing that opening a session warns of.
    pub fn load(options: &Options) -> Result<Self> {
        Ok(Self { config: Config::load(&options.quiet(), &options.workspace)?, options: options.clone() })
    }

    /// The user's settings, with a trusted project's on top.
    pub fn settings(&self) -> &Value {
        &self.config.settings.all
    }

    /// The user's alone. Take from here whatever names a program that runs outside the sandbox.
    pub fn own_settings(&self) -> &Value {
        &self.config.layers[0].settings.all
    }

    /// The project's files that are left out until the user decides on trust.
    pub fn awaiting_trust(&self) -> &[PathBuf] {
        &self.config.undecided
    }

    /// `keybindings.json`.
    pub fn keybindings(&self) -> Result<Object> {
        JsonFile::read(&self.config.agent_dir.join(KEYBINDINGS_FILE))?.parse()
    }

    /// The theme files of the project, the user and packages. One that cannot be read is warned of.
    pub fn themes(&self, choice: &ResourceChoice) -> Result<Vec<ThemeFile>> {
        let (options, config) = (&self.options, &self.config);
        let packages = loadout::installed(options, &options.places()?).folders;
        load_themes(&Reader { options, policy: &confinement::policy(options, config)? }, config, &packages, choice)
    }
}

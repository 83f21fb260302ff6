//! What a front end reads of the user's files. It needs no model and no session.

use std::path::PathBuf;

use pinion_config::{Config, KEYBINDINGS_FILE, read_json};
use pinion_error::Result;
use pinion_packages::Installed;
use pinion_resources::{Reader, ResourceChoice, ThemeFile};
use pinion_types::Object;
use serde_json::Value;

use crate::options::Options;

/// The settings, key bindings and themes that hold in one workspace.
pub struct Preferences {
    options: Options,
    config: Config,
}

impl Preferences {
    /// Reads the settings. It warns of nothing that opening a session warns of.
    pub fn load(options: &Options) -> Result<Self> {
        let config = Config::load(&options.quiet().context()?, &options.workspace, None)?;
        Ok(Self { config, options: options.clone() })
    }

    /// The user's settings, with a trusted project's on top.
    pub fn settings(&self) -> &Value {
        &self.config.settings.all
    }

    /// The user's settings alone. Take from here whatever names a program that runs outside the sandbox.
    pub fn own_settings(&self) -> &Value {
        &self.config.layers[0].settings.all
    }

    /// The project's files that are left out until the user decides on trust.
    pub fn awaiting_trust(&self) -> &[PathBuf] {
        &self.config.undecided
    }

    /// `keybindings.json`.
    pub fn keybindings(&self) -> Result<Object> {
        read_json(&self.options.agent_dir()?.join(KEYBINDINGS_FILE))
    }

    /// The theme files of the project, the user and packages. One that cannot be read is warned of.
    pub fn themes(&self, choice: &ResourceChoice) -> Result<Vec<ThemeFile>> {
        let (options, context, config) = (&self.options, &self.options.context()?, &self.config);
        let (packages, policy) =
            (Installed::load(&options.places()?).folders, options.sandbox_options().policy(context, config)?);
        ThemeFile::load(&Reader { context, policy: &policy, in_memory: &options.resources }, config, &packages, choice)
    }
}

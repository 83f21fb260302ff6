//! The colours, keys and settings in force.

pub mod actions;
pub mod settings;

use std::sync::{Arc, Mutex};

use actions::GROUPS;
use anyhow::Result;
use pinion::{Notice, Options, Preferences, ResourceChoice};
use pinion_widgets::keys::Keymap;
use pinion_widgets::{Appearance, Capabilities, ImageProtocol, Theme};
use serde_json::Value;
use settings::Setting;

pub const BUILTIN_THEMES: [&str; 3] = ["system", "dark", "light"];

/// What overrides the user's files in this run.
pub struct Overrides {
    /// The values that take the place of these settings.
    pub(crate) settings: Vec<(&'static str, Value)>,
    pub(crate) themes: ResourceChoice,
    pub(crate) appearance: Option<Appearance>,
}

impl Overrides {
    /// Overrides the settings `tuiMode` and `theme`, and says where theme files are looked for.
    pub fn new(tui_mode: Option<String>, theme: Option<String>, themes: ResourceChoice) -> Self {
        let given = [(settings::TUI_MODE.key, tui_mode), (settings::THEME, theme)];
        let settings = given.into_iter().filter_map(|(key, value)| Some((key, value?.into()))).collect();
        // Until the terminal answers, `COLORFGBG` is all there is to go by.
        let background = variable("COLORFGBG").rsplit(';').next().and_then(|index| index.parse::<u8>().ok());
        let appearance =
            background.map(|index| if matches!(index, 7 | 9..) { Appearance::Light } else { Appearance::Dark });
        Self { settings, themes, appearance }
    }
}

/// Returns an environment variable, or an empty string if it is not set.
pub fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_default()
}

pub struct UiConfig {
    pub theme: Theme,
    pub keymap: Keymap,
    pub capabilities: Capabilities,
    pub preferences: Preferences,
    settings: Value,
    /// One sentence for each thing that was left out.
    pub problems: Vec<String>,
}

impl UiConfig {
    pub fn load(options: &Options, overrides: &Overrides) -> Result<Self> {
        let warnings = Arc::new(Mutex::new(Vec::new()));
        let collected = warnings.clone();
        let notices = Arc::new(move |notice| {
            if let Notice::Warning(text) = notice {
                collected.lock().unwrap().push(text);
            }
        });
        let preferences = Preferences::load(&Options { notices, ..options.clone() })?;
        let mut all = preferences.settings().clone();
        overrides.settings.iter().for_each(|(key, value)| all[key] = value.clone());
        let mut problems: Vec<_> =
            settings::OF_INTERFACE.iter().filter_map(|setting| setting.read(&all).err()).collect();

        let bindings = preferences.keybindings().inspect_err(|error| problems.push(error.to_string()));
        let (keymap, unusable) =
            Keymap::new(&bindings.unwrap_or_default(), &GROUPS.map(|(_, actions)| actions).concat());
        problems.extend(unusable.into_iter().map(|problem| format!("keybindings.json: {problem}")));

        let (capabilities, theme) = (Capabilities::detect(variable), Theme::colorless());
        let mut config = Self { theme, keymap, capabilities, preferences, settings: all, problems };
        config.override_abilities();
        if capabilities.color {
            config.theme = config.find_theme(overrides).unwrap_or_else(|problem| {
                config.problems.push(problem);
                Theme::builtin(overrides.appearance)
            });
        }
        config.problems.append(&mut warnings.lock().unwrap());
        Ok(config)
    }

    fn override_abilities(&mut self) {
        self.capabilities.links = self.word(settings::HYPERLINKS).parse().unwrap_or(self.capabilities.links);
        self.capabilities.true_color = self.word(settings::TRUE_COLOR).parse().unwrap_or(self.capabilities.true_color);
        self.capabilities.images = match &*self.word(settings::IMAGES) {
            _ if !self.is_on(settings::SHOW_IMAGES) => None,
            "kitty" => Some(ImageProtocol::Kitty),
            "iterm2" => Some(ImageProtocol::Iterm2),
            "auto" => self.capabilities.images,
            _ => None,
        };
    }

    pub fn theme_name(&self) -> &str {
        self.settings[settings::THEME].as_str().unwrap_or(BUILTIN_THEMES[0])
    }

    fn find_theme(&self, overrides: &Overrides) -> Result<Theme, String> {
        let (light, dark) = self.theme_name().split_once('/').unwrap_or((self.theme_name(), self.theme_name()));
        let name = if overrides.appearance == Some(Appearance::Light) { light } else { dark }.trim();
        match &*name.to_lowercase() {
            "system" => return Ok(Theme::builtin(overrides.appearance)),
            "dark" => return Ok(Theme::builtin(Some(Appearance::Dark))),
            "light" => return Ok(Theme::builtin(Some(Appearance::Light))),
            _ => {}
        }
        let files = self.preferences.themes(&overrides.themes).map_err(|error| error.to_string())?;
        let file = files.iter().find(|file| file.name.eq_ignore_ascii_case(name));
        let file = file.ok_or_else(|| format!("Unknown theme {name:?}. /settings lists the available themes."))?;
        Theme::from_json(&file.content)
            .map_err(|cause| format!("{} is not a valid theme: {cause}.", file.path.display()))
    }

    pub fn word(&self, setting: &Setting) -> String {
        setting.read(&self.settings).unwrap_or_else(|_| setting.values[0].into())
    }

    pub fn is_on(&self, setting: &Setting) -> bool {
        self.word(setting) == "true"
    }

    pub fn number(&self, setting: &Setting) -> Option<usize> {
        self.word(setting).parse().ok()
    }

    pub fn is_fullscreen(&self) -> bool {
        self.word(settings::TUI_MODE) == "fullscreen"
    }

    pub fn shows_thinking(&self) -> bool {
        !self.is_on(settings::HIDE_THINKING)
    }
}

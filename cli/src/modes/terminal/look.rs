//! The colours, keys and settings in force.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use pinion::{Notice, Options, Preferences, ResourceChoice};
use pinion_rpc::Tone;
use pinion_tui::keys::Keymap;
use pinion_tui::{Abilities, Appearance, PictureProtocol, Theme};
use serde_json::Value;

use super::actions::GROUPS;
use super::app::App;
use super::opening::Start;
use super::settings::{self, Setting};
use super::{outside, screen};

pub const BUILTIN_THEMES: [&str; 3] = ["system", "dark", "light"];

/// What counts besides the user's files.
pub struct Wishes {
    /// Take the place of these settings, for this run.
    pub settings: Vec<(&'static str, Value)>,
    pub themes: ResourceChoice,
    pub appearance: Option<Appearance>,
}

impl Wishes {
    pub fn new(start: &Start) -> Self {
        let given = [(settings::TUI_MODE.key, start.tui_mode.clone()), (settings::THEME, start.theme.clone())];
        let settings = given.into_iter().filter_map(|(key, value)| Some((key, value?.into()))).collect();
        // Until the terminal answers, this is all there is to go by.
        let background = variable("COLORFGBG").rsplit(';').next().and_then(|index| index.parse::<u8>().ok());
        let appearance =
            background.map(|index| if matches!(index, 7 | 9..) { Appearance::Light } else { Appearance::Dark });
        Self { settings, themes: start.themes.clone(), appearance }
    }
}

/// Empty if it is not set.
pub fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_default()
}

pub struct Look {
    pub theme: Theme,
    pub keymap: Keymap,
    pub abilities: Abilities,
    pub preferences: Preferences,
    settings: Value,
    /// Each is a sentence about something that was left out.
    pub problems: Vec<String>,
}

impl Look {
    pub fn load(options: &Options, wishes: &Wishes) -> Result<Self> {
        let warnings = Arc::new(Mutex::new(Vec::new()));
        let collected = warnings.clone();
        let notices = Arc::new(move |notice| {
            if let Notice::Warning(text) = notice {
                collected.lock().unwrap().push(text);
            }
        });
        let preferences = Preferences::load(&Options { notices, ..options.clone() })?;
        let mut all = preferences.settings().clone();
        wishes.settings.iter().for_each(|(key, value)| all[key] = value.clone());
        let mut problems: Vec<_> =
            settings::OF_INTERFACE.iter().filter_map(|setting| setting.read(&all).err()).collect();

        let bindings = preferences.keybindings().inspect_err(|error| problems.push(error.to_string()));
        let (keymap, unusable) =
            Keymap::new(&bindings.unwrap_or_default(), &GROUPS.map(|(_, actions)| actions).concat());
        problems.extend(unusable.into_iter().map(|problem| format!("keybindings.json: {problem}")));

        let (abilities, theme) = (Abilities::detect(variable), Theme::colorless());
        let mut look = Self { theme, keymap, abilities, preferences, settings: all, problems };
        look.override_abilities();
        if abilities.color {
            look.theme = look.find_theme(wishes).unwrap_or_else(|problem| {
                look.problems.push(problem);
                Theme::builtin(wishes.appearance)
            });
        }
        look.problems.append(&mut warnings.lock().unwrap());
        Ok(look)
    }

    fn override_abilities(&mut self) {
        self.abilities.links = self.word(settings::HYPERLINKS).parse().unwrap_or(self.abilities.links);
        self.abilities.true_color = self.word(settings::TRUE_COLOR).parse().unwrap_or(self.abilities.true_color);
        self.abilities.pictures = match &*self.word(settings::IMAGES) {
            _ if !self.is_on(settings::SHOW_IMAGES) => None,
            "kitty" => Some(PictureProtocol::Kitty),
            "iterm2" => Some(PictureProtocol::Iterm2),
            "auto" => self.abilities.pictures,
            _ => None,
        };
    }

    pub fn theme_name(&self) -> &str {
        self.settings[settings::THEME].as_str().unwrap_or(BUILTIN_THEMES[0])
    }

    fn find_theme(&self, wishes: &Wishes) -> Result<Theme, String> {
        let (light, dark) = self.theme_name().split_once('/').unwrap_or((self.theme_name(), self.theme_name()));
        let name = if wishes.appearance == Some(Appearance::Light) { light } else { dark }.trim();
        match &*name.to_lowercase() {
            "system" => return Ok(Theme::builtin(wishes.appearance)),
            "dark" => return Ok(Theme::builtin(Some(Appearance::Dark))),
            "light" => return Ok(Theme::builtin(Some(Appearance::Light))),
            _ => {}
        }
        let files = self.preferences.themes(&wishes.themes).map_err(|error| error.to_string())?;
        let file = files.iter().find(|file| file.name.eq_ignore_ascii_case(name));
        let file = file.ok_or_else(|| format!("There is no theme {name:?}. /settings lists those that there are."))?;
        Theme::from_json(&file.content).map_err(|cause| format!("{} is no theme: {cause}.", file.path.display()))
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

impl App {
    /// Reads the user's files again. If they cannot be read, all stays as it is, and the session's own reload says why.
    pub fn reload_look(&self) {
        let Ok(look) = Look::load(&self.options(), &self.wishes.borrow()) else { return };
        let (before, look) = (self.look.replace(look.into()), self.look());
        let new_problems = look.problems.iter().filter(|problem| !before.problems.contains(problem));
        new_problems.for_each(|problem| self.inbox.note(Tone::Warning, problem));
        if look.shows_thinking() != before.shows_thinking() {
            self.state().shows_thinking = look.shows_thinking();
        }
        self.terminal.borrow_mut().abilities = look.abilities;
        if look.is_fullscreen() != before.is_fullscreen() {
            screen::forget_printed(self);
            outside::retake(self);
        }
        self.inbox.wake.notify_one();
    }
}

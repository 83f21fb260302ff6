//! The options of this run, and the configuration that was last read with them.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use pinion::{Options, Scope};
use pinion_rpc::Tone;
use serde_json::Value;

use crate::config::{Overrides, UiConfig};
use crate::state::EventQueue;

pub struct Settings {
    pub options: RefCell<Options>,
    /// A change here counts from the next [`reload`](Self::reload).
    pub overrides: RefCell<Overrides>,
    config: RefCell<Rc<UiConfig>>,
    events: Arc<EventQueue>,
}

impl Settings {
    pub fn load(options: Options, overrides: Overrides, events: Arc<EventQueue>) -> Result<Self> {
        let options = Options { notices: events.notices(), ..options };
        let config = Rc::new(UiConfig::load(&options, &overrides)?);
        config.problems.iter().for_each(|problem| events.note(Tone::Warning, problem));
        Ok(Self { options: options.into(), overrides: overrides.into(), config: config.into(), events })
    }

    pub fn config(&self) -> Rc<UiConfig> {
        self.config.borrow().clone()
    }

    pub fn options(&self) -> Options {
        self.options.borrow().clone()
    }

    /// Writes a setting to the user's own file. `key` has a dot between its levels.
    pub fn save(&self, key: &str, value: Option<Value>) -> pinion::Result<()> {
        pinion::save_setting(&self.options().context()?, Scope::Global, &Vec::from_iter(key.split('.')), value)
    }

    /// Overrides a setting for this run, or ends that, and reloads.
    pub fn set_override(&self, key: &'static str, value: Option<Value>) {
        self.overrides.borrow_mut().settings.retain(|(other, _)| *other != key);
        self.overrides.borrow_mut().settings.extend(value.map(|value| (key, value)));
        self.reload();
    }

    /// Reads the user's files again. If that fails, nothing changes, and the session's own reload says why.
    pub fn reload(&self) {
        let Ok(config) = UiConfig::load(&self.options(), &self.overrides.borrow()) else { return };
        let before = self.config();
        for problem in config.problems.iter().filter(|problem| !before.problems.contains(problem)) {
            self.events.note(Tone::Warning, problem);
        }
        self.config.replace(config.into());
        self.events.request_frame();
    }
}

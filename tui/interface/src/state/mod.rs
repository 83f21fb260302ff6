//! What a frame shows, in parts that each own their state. A part asks for a frame when it changes.

mod activity;
mod composer;
mod conversation;
mod dialogs;
mod editor_plugins;
mod events;
mod panel;
mod screen;
mod settings;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use pinion::Options;
use pinion_console::desktop;
use pinion_text::counted;
use pinion_widgets::Row;
use tokio::time::Instant;

use crate::config::Overrides;
use crate::config::settings::NOTIFY_AFTER;

pub use activity::{Activity, WORKING};
pub use composer::{Completion, Composer, MenuKind, as_prompt};
pub use conversation::{Conversation, Earlier};
pub use dialogs::Dialogs;
pub use editor_plugins::{EditorPlugin, EditorPlugins, PREFIXES, draft_of};
pub use events::{EventQueue, Observed, UiEvent};
pub use panel::{Owner, Panel, Reaction};
pub use screen::{Holder, Screen};
pub use settings::Settings;

/// All the parts. A function that needs only one takes that.
pub struct Ui {
    pub events: Arc<EventQueue>,
    pub settings: Rc<Settings>,
    pub screen: Screen,
    pub dialogs: Dialogs,
    pub activity: Activity,
    pub conversation: Observed<Conversation>,
    pub composer: Observed<Composer>,
    pub editor_plugins: Observed<EditorPlugins>,
    pub plugin_content: Observed<PluginContent>,
}

impl Ui {
    /// Reads the user's settings, and takes the terminal over.
    pub fn open(options: Options, overrides: Overrides) -> Result<Self> {
        let events = Arc::<EventQueue>::default();
        let settings = Rc::new(Settings::load(options, overrides, events.clone())?);
        Ok(Self {
            screen: Screen::open(&settings.config(), events.clone())?,
            dialogs: Dialogs::new(settings.clone(), events.clone()),
            activity: Activity {
                progress: Observed::new(&events),
                interrupted: Default::default(),
                attach: Default::default(),
            },
            conversation: Observed::new(&events),
            composer: Observed::new(&events),
            editor_plugins: Observed::new(&events),
            plugin_content: Observed::new(&events),
            settings,
            events,
        })
    }

    /// Rings and notifies, if the run has been long enough for the user to have turned away.
    pub fn call_user(&self, text: &str) {
        let (least, time) = (self.settings.config().number(NOTIFY_AFTER), self.activity.progress.get().run_time());
        if least.zip(time).is_some_and(|(least, time)| time.as_secs() >= least as u64) {
            _ = self.screen.terminal.borrow().ring(&format!("pinion: {text}"));
        }
    }

    /// Puts text on the clipboard, both through the terminal and through the desktop.
    pub fn copy(&self, text: String) {
        _ = self.screen.terminal.borrow().copy(&text);
        self.activity.flash(format!("Copied {}.", counted(text.lines().count(), "line")));
        tokio::spawn(desktop::copy(text));
    }
}

/// A map by plugin and key.
type Keyed<T> = BTreeMap<(String, String), T>;

/// What plugins put on the screen and leave there.
#[derive(Default)]
pub struct PluginContent {
    pub statuses: Keyed<Row>,
    /// Each widget's rows, with whether it lies below the editor.
    pub widgets: Keyed<(bool, Vec<Row>)>,
    pub title: Option<String>,
    pub working_message: Option<Row>,
    /// The spinner's frames, and how long each shows.
    pub spinner: Option<(Vec<Row>, Duration)>,
    pub thinking_label: Option<String>,
    pub alerted_at: Option<Instant>,
    pub typed_at: Option<Instant>,
}

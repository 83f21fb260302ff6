//! The transcript, and how the user is looking at it.

use pinion_widgets::{Editor, Viewport};

use crate::config::UiConfig;
use crate::config::actions::{TOGGLE_THINKING, UNFOLD};
use crate::config::settings::IMAGE_CELLS;
use crate::transcript::{Format, Transcript};

/// How much is shown of the messages that compactions have replaced.
#[derive(Clone, Default, PartialEq)]
pub enum Earlier {
    #[default]
    Shown,
    /// The messages of the compaction with this id come next. The last compaction needs no id.
    Before(Option<String>),
    /// A request that was sent at this time is on its way.
    Loading(tokio::time::Instant),
}

#[derive(Default)]
pub struct Conversation {
    pub earlier: Earlier,
    pub workspace: String,
    pub transcript: Transcript,
    pub viewport: Viewport,
    /// The query, which takes the editor's place while the transcript is searched.
    pub search: Option<Editor>,
    pub is_unfolded: bool,
    pub shows_thinking: bool,
    /// The setting that `shows_thinking` last followed. A key can overrule it until it changes.
    thinking_setting: bool,
}

impl Conversation {
    pub fn toggle_thinking(&mut self, config: &UiConfig) {
        self.follow_setting(config);
        self.shows_thinking ^= true;
    }

    fn follow_setting(&mut self, config: &UiConfig) {
        if self.thinking_setting != config.shows_thinking() {
            (self.thinking_setting, self.shows_thinking) = (config.shows_thinking(), config.shows_thinking());
        }
    }

    /// Prepares the transcript for a width. Returns whether rows that were shown before have changed.
    pub fn reflow(&mut self, columns: u16, thinking_label: Option<String>, config: &UiConfig) -> bool {
        self.follow_setting(config);
        self.transcript.set_format(Format {
            width: columns.into(),
            theme: config.theme.clone(),
            workspace: self.workspace.clone(),
            is_unfolded: self.is_unfolded,
            shows_thinking: self.shows_thinking,
            image_cells: config.capabilities.images.and_then(|_| config.number(IMAGE_CELLS)),
            unfold_key: config.keymap.label(UNFOLD).into(),
            thinking_key: config.keymap.label(TOGGLE_THINKING).into(),
            thinking_label,
        })
    }

    /// Looks for the query, if a search is open.
    pub fn run_search(&mut self) {
        self.search.iter().for_each(|query| self.viewport.search(&mut self.transcript, query.text()));
    }
}

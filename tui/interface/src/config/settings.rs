//! The settings that the interface reads or offers.

use serde_json::Value;

pub struct Setting {
    /// The setting's name, with a dot between the levels.
    pub key: &'static str,
    /// The allowed values. The default comes first.
    pub values: &'static [&'static str],
    /// The setting takes any other whole number in this range too.
    numbers: Option<(u64, u64)>,
    pub purpose: &'static str,
}

macro_rules! settings {
    ($list:ident: $($name:ident $key:literal $values:expr, $numbers:expr, $purpose:literal;)*) => {
        $(pub const $name: &Setting = &Setting { key: $key, values: &$values, numbers: $numbers, purpose: $purpose };)*
        pub const $list: &[&Setting] = &[$($name),*];
    };
}

pub const THEME: &str = "theme";
pub const FILTERS: [&str; 5] = ["default", "no-tools", "user-only", "labeled-only", "all"];
const ON: [&str; 2] = ["true", "false"];
const OFF: [&str; 2] = ["false", "true"];
const DETECTED: [&str; 3] = ["auto", "true", "false"];
const QUEUE_MODES: [&str; 2] = ["one-at-a-time", "all"];

settings! {
    OF_INTERFACE:
    TUI_MODE "tuiMode" ["fullscreen", "regular"], None, "Use the full screen, or print into the scrollback";
    HIDE_THINKING "hideThinkingBlock" ON, None, "Collapse thinking by default";
    QUIET_STARTUP "quietStartup" ["false", "header", "true"], None, "Hide the list of loaded files, or the whole header";
    DOUBLE_ESCAPE "doubleEscapeAction" ["tree", "fork", "none"], None, "What pressing Esc twice opens";
    EDITOR_KEYS "editorKeys" ["emacs", "vim"], None, "Editor key bindings";
    TREE_FILTER "treeFilterMode" FILTERS, None, "Default filter of /tree";
    SKIP_SUMMARY "branchSummary.skipPrompt" OFF, None, "Never offer a summary when leaving a branch";
    SKILL_COMMANDS "enableSkillCommands" ON, None, "List skills in the command menu";
    MENU_ROWS "autocompleteMaxVisible" ["8", "12", "20", "5"], Some((3, 20)), "Rows of the command and file menus";
    EXIT_OUTPUT "fullscreenExitOutput" ["transcript", "resume-hint"], None, "What to print on exit from full screen";
    COPY_ON_SELECT "fullscreenCopyOnSelect" ON, None, "Copy on mouse selection";
    WHEEL_ROWS "fullscreenWheelScrollLines" ["auto", "1", "5"], Some((1, 100)), "Rows per mouse wheel step";
    NOTIFY_AFTER "notifyAfterSeconds" ["30", "120", "false"], Some((0, 86_400)), "Ring and notify when a run this long ends or asks";
    SHOW_IMAGES "terminal.showImages" ON, None, "Show images if the terminal supports them";
    IMAGE_CELLS "terminal.imageWidthCells" ["60", "80", "120", "40"], Some((1, 1000)), "Maximum image width, in columns";
    IMAGES "terminal.images" ["auto", "kitty", "iterm2", "false"], None, "Terminal image protocol";
    HYPERLINKS "terminal.hyperlinks" DETECTED, None, "Whether the terminal supports hyperlinks";
    TRUE_COLOR "terminal.trueColor" DETECTED, None, "Whether the terminal supports 24-bit colour";
}

settings! {
    OF_AGENT:
    AUTO_COMPACT "compaction.enabled" ON, None, "Compact the context before it is full";
    AUTO_RETRY "retry.enabled" ON, None, "Retry failed requests";
    STEERING_MODE "steeringMode" QUEUE_MODES, None, "How many steering messages go with one request";
    FOLLOW_UP_MODE "followUpMode" QUEUE_MODES, None, "How many follow-ups go with one request";
}

impl Setting {
    /// Reads the value in `settings`. An error is a sentence, after which the default counts.
    pub fn read(&self, settings: &Value) -> Result<String, String> {
        let value = self.key.split('.').fold(settings, |value, name| &value[name]);
        let word = value.as_str().map_or_else(|| value.to_string(), str::to_lowercase);
        let is_in_range = |(least, most)| word.parse().is_ok_and(|number: u64| (least..=most).contains(&number));
        if value.is_null() {
            return Ok(self.values[0].into());
        }
        if self.values.contains(&&*word) || self.numbers.is_some_and(is_in_range) {
            return Ok(word);
        }
        let allowed = self.numbers.map(|(least, most)| format!("a number from {least} to {most}"));
        let allowed = allowed.unwrap_or_else(|| format!("one of {}", self.values.join(", ")));
        Err(format!("Invalid setting {}: {value}. Using {} instead. Expected {allowed}.", self.key, self.values[0]))
    }
}

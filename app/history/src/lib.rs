//! The saved sessions: finding, opening, moving and exporting them, and one lane of a session as the loop's transcript.

pub mod export;
mod history;
mod sessions;

pub use history::{History, SUBAGENT_KEY, Spent, find_entry, lines_to, prompt_at};
pub use sessions::{DATABASE_FILE, SessionChoice, SessionOptions, Sessions, other_folder};

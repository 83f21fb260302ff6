//! Brings a user's files over from pi, Codex or Claude Code. Nothing of theirs is changed, and nothing of pinion's is
//! overwritten.

mod claude;
mod codex;
mod copy;
mod instructions;
mod pi;
mod report;
mod servers;

pub use claude::import_from_claude;
pub use codex::import_from_codex;
pub use pi::import_from_pi;
pub use report::Imported;

//! The text that users and projects add: instruction files, system prompts, skills, prompt templates, named agents and
//! themes. It also builds the system prompt from them.

mod agents;
mod claude;
mod discovery;
mod front_matter;
mod instructions;
mod mentions;
pub mod prompt;
mod reader;
mod resources;
mod skills;
mod templates;
mod themes;

pub use discovery::ResourceChoice;
pub use instructions::InstructionFile;
pub use mentions::mentioned_files;
pub use reader::{Reader, ResourceKind, SuppliedResource};
pub use resources::{ResourceOptions, Resources};
pub use skills::Skill;
pub use templates::Template;
pub use themes::ThemeFile;

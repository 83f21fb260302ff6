//! Providers and resources that come from the embedding program, and not from the user's files.

use std::path::PathBuf;
use std::sync::Arc;

use pinion_agent::Provider;
use pinion_types::Model;

/// A provider in native code. It takes the place of any other of its name, and needs no key.
#[derive(Clone)]
pub struct NativeProvider {
    /// What comes before the slash in `provider/id`.
    pub name: String,
    /// Their `provider` and `api` are filled in. The first is a new session's, unless options or settings name another.
    pub models: Vec<Model>,
    /// What answers for them.
    pub provider: Arc<dyn Provider>,
}

/// A resource's text, taken as if it had been read from `path`. It wins where names clash.
#[derive(Clone, Debug, PartialEq)]
pub struct SuppliedResource {
    /// What it is.
    pub kind: ResourceKind,
    /// It need not exist, but the model can load a skill by itself only if its tools find that there.
    pub path: PathBuf,
    /// What the file would hold, with its front matter.
    pub text: String,
}

/// A kind of resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResourceKind {
    /// Such as an `AGENTS.md`.
    Instructions,
    /// A skill.
    Skill,
    /// A prompt template.
    Template,
    /// A named agent.
    Agent,
}

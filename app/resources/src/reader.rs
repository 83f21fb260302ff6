//! Reads the text of one resource.

use std::path::{Path, PathBuf};

use pinion_config::{Context, read_text};
use pinion_error::{Error, Result};
use pinion_sandbox::Policy;

/// A resource's text, taken as if it had been read from `path`. It wins where names clash.
#[derive(Clone, Debug, PartialEq)]
pub struct SuppliedResource {
    /// The kind of resource.
    pub kind: ResourceKind,
    /// The path need not exist, but the model can load a skill by itself only if its tools find the file there.
    pub path: PathBuf,
    /// The text that the file would hold, with its front matter.
    pub text: String,
}

/// A kind of resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResourceKind {
    /// An instruction file, such as an `AGENTS.md`.
    Instructions,
    /// A skill.
    Skill,
    /// A prompt template.
    Template,
    /// A named agent.
    Agent,
}

/// Reads under the sandbox's policy, since a repository could link one of its files to one that holds a key.
pub struct Reader<'a> {
    /// Resolves paths, and takes warnings.
    pub context: &'a Context,
    /// Decides which files are secret.
    pub policy: &'a Policy,
    /// The resources that the embedding program gives as text.
    pub in_memory: &'a [SuppliedResource],
}

impl Reader<'_> {
    pub(crate) fn in_memory(&self, kind: ResourceKind) -> impl Iterator<Item = &SuppliedResource> {
        self.in_memory.iter().filter(move |resource| resource.kind == kind)
    }

    pub(crate) fn text(&self, path: &Path) -> Result<String> {
        if let Some(given) = self.in_memory.iter().find(|resource| resource.path == path) {
            return Ok(given.text.clone());
        }
        let real = path.canonicalize().map_err(|cause| Error::unreadable(path, cause))?;
        if self.policy.is_secret(&real) || self.policy.is_misleading(path, &real) {
            return Err(Error::file(path, format!("the sandbox hides {}.", real.display())));
        }
        let text = read_text(&real)?.ok_or_else(|| Error::file(path, "there is no such file."))?;
        // In Markdown and in YAML, a carriage return alone ends a line too.
        let text = text.replace('\r', "\n");
        if let Some(line) = text.lines().position(|line| line.contains(char::REPLACEMENT_CHARACTER)) {
            let (path, line) = (path.display(), line + 1);
            self.context
                .warn(format!("{path} has invalid UTF-8 at line {line}, so a character was lost. Save it as UTF-8."));
        }
        Ok(text)
    }

    /// Turns an error into a warning, since one bad resource is no reason not to start.
    pub(crate) fn or_warn<T>(&self, read: Result<T>) -> Option<T> {
        read.inspect_err(|cause| self.context.warn(format!("Skipped {cause}"))).ok()
    }
}

//! What an import tells the user.

use pinion_error::Result;

/// The result of an import, in phrases for the user.
#[derive(Debug, Default)]
pub struct Imported {
    /// The name of the agent that the files came from.
    pub agent: &'static str,
    /// A phrase for each kind of thing that was imported, such as `3 sessions`.
    pub brought: Vec<String>,
    /// A sentence for each thing that stayed behind.
    pub left: Vec<String>,
    /// A sentence for each thing that could not be read or written.
    pub failed: Vec<String>,
}

impl Imported {
    pub(crate) fn new(agent: &'static str) -> Self {
        Self { agent, ..Self::default() }
    }

    pub(crate) fn record(&mut self, count: Result<usize>, what: &str) {
        match count {
            Ok(0) => {}
            Ok(count) => self.brought.push(format!("{count} {what}{}", if count == 1 { "" } else { "s" })),
            Err(error) => self.failed.push(error.to_string()),
        }
    }
}

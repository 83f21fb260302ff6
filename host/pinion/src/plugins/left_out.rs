//! Keeps account of the plugins that could not be loaded.

use super::gather::Candidate;
use crate::Options;

/// Why each plugin that may be a guard is not running, in sentences.
#[derive(Default)]
pub(crate) struct LeftOut(pub Vec<String>);

impl LeftOut {
    /// Warns of `problem`. `kept` is the version that goes on running, if any does.
    pub fn note(&mut self, options: &Options, problem: &str, may_guard: bool, kept: Option<&Candidate>) {
        options.warn(format!("{problem}{}", if kept.is_some() { " The version before goes on running." } else { "" }));
        if may_guard && kept.is_none() {
            self.0.push(problem.into());
        }
    }
}

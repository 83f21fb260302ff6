//! The `sandbox` settings, and what a project may do to them.

use std::collections::BTreeMap;

use pinion_sandbox::{Mode as SandboxMode, Network};
use serde::Deserialize;
use serde_json::Value;

/// An unknown key is an error here: the user would count on a protection that is not there.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[expect(missing_docs, reason = "docs/sandbox.md describes each key")]
pub struct SandboxSettings {
    pub mode: SandboxMode,
    pub network: Network,
    pub allow_write: Vec<String>,
    pub allow_read: Vec<String>,
    pub allow_sockets: Vec<String>,
    pub allow_push: Vec<String>,
    pub deny_read: Vec<String>,
    pub env: PassedVariables,
}

/// The variables that commands get in spite of the scrubbing.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged, expecting = "expected a list of names, or an object of names and values")]
pub enum PassedVariables {
    /// The variables of these names keep their values.
    Names(Vec<String>),
    /// The variables get these values.
    Values(BTreeMap<String, String>),
}

impl Default for PassedVariables {
    fn default() -> Self {
        Self::Names(Vec::new())
    }
}

impl SandboxSettings {
    /// Refuses a path with a variable or a misplaced glob, which would silently do nothing.
    pub fn check_paths(&self) -> Result<(), String> {
        let mut opened = self.allow_write.iter().chain(&self.allow_read).chain(&self.allow_sockets);
        if let Some(entry) = opened.clone().chain(&self.deny_read).find(|entry| entry.starts_with('$')) {
            return Err(format!(
                "In the sandbox settings, {entry:?} contains a variable. Use the full path, or one that starts with ~."
            ));
        }
        let glob = opened.find(|entry| entry.contains(['*', '?']));
        glob.map_or(Ok(()), |entry| {
            Err(format!("Only sandbox.denyRead supports globs such as {entry:?}. Specify a folder instead."))
        })
    }

    /// Takes on what the user has set for one program. `given` is its JSON.
    pub fn extend(&mut self, own: Self, given: &Value) {
        if given.get("mode").is_some() {
            self.mode = own.mode;
        }
        if given.get("network").is_some() {
            self.network = own.network;
        }
        self.allow_write.extend(own.allow_write);
        self.allow_read.extend(own.allow_read);
        self.allow_sockets.extend(own.allow_sockets);
        self.allow_push.extend(own.allow_push);
        self.deny_read.extend(own.deny_read);
    }

    /// Takes on what the project forbids. `given` is its JSON. Returns whether it asks for anything else.
    pub fn tighten(&mut self, project: &Self, given: &Value) -> bool {
        let mut loosens = false;
        if given.get("network").is_some() {
            // In strict mode "on" opens nothing, so a project's list would open what is closed.
            let is_closed = self.mode.is_strict() && self.network == Network::On;
            let own = if is_closed { Network::default() } else { self.network.clone() };
            (self.network, loosens) = own.narrowed(&project.network);
        }
        match given.get("mode") {
            Some(_) if project.mode.is_within(self.mode) => self.mode = project.mode,
            asked => loosens |= asked.is_some(),
        }
        self.deny_read.extend(project.deny_read.iter().cloned());
        loosens
            || project.env != PassedVariables::default()
            || [&project.allow_write, &project.allow_read, &project.allow_sockets, &project.allow_push]
                .iter()
                .any(|list| !list.is_empty())
    }
}

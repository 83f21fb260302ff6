//! The policy in words.

use super::Policy;
use crate::error::TURN_OFF;
use crate::{Mode, Network};

impl Policy {
    /// Says what commands are forbidden, and how the user can allow more. `None` when the sandbox is off.
    pub fn confinement(&self) -> Option<String> {
        let writes = match self.mode() {
            Mode::Off => return None,
            Mode::ReadOnly => "$TMPDIR",
            Mode::Workspace | Mode::Strict => "the project, $TMPDIR and their own package caches",
        };
        let network = match self.network() {
            Network::On => String::new(),
            Network::Proxied { listed, .. } => {
                let downloads =
                    self.allows_downloads().then(|| "package indexes and git remotes (downloads only)".into());
                let hosts: Vec<_> = downloads.into_iter().chain(listed.iter().map(ToString::to_string)).collect();
                match hosts.is_empty() {
                    true => " They have no network.".into(),
                    false => format!(" Through $HTTPS_PROXY they reach only {}.", hosts.join(", ")),
                }
            }
        };
        Some(format!(
            "Commands can write only to {writes}. Of the home folder they see only toolchains.{network} They have no \
             secrets, root privileges or outside sockets such as Docker's, and cannot change git's hooks. The user \
             can allow more under `sandbox` in settings.json (allowRead, allowWrite, allowSockets, env, network), \
             or {TURN_OFF}."
        ))
    }

    /// Whether package indexes and the repository's remotes are reachable unasked.
    pub(crate) fn allows_downloads(&self) -> bool {
        self.mode() != Mode::Strict && self.network() != Network::off()
    }
}

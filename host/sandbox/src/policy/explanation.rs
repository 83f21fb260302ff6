//! The policy in words.

use super::Policy;
use crate::error::TURN_OFF;
use crate::{Mode, Network};

impl Policy {
    /// Says what commands are forbidden, and how the user can allow more. `None` when the sandbox is off.
    pub fn confinement(&self) -> Option<String> {
        let files = match self.mode {
            Mode::Off => return None,
            Mode::ReadOnly => "write only to temp folders",
            Mode::Workspace => "write only to the workspace, temp folders and package caches",
            Mode::Strict => "use only the workspace, temp folders, package caches, system folders and toolchains",
        };
        let network = match self.network() {
            Network::On => String::new(),
            Network::Only(hosts) if hosts.is_empty() => ", the network".into(),
            Network::Only(hosts) => {
                let hosts = hosts.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
                format!(", any host but {hosts} (through $HTTP_PROXY; for a listed localhost, use `curl --noproxy ''`)")
            }
        };
        Some(format!(
            "Commands can {files}. They have no access to secrets, secret variables, root \
             privileges, outside sockets such as Docker's or an SSH agent's{network}. They cannot change git's hooks, or its \
             config beyond branches, network remotes and the user's name. The user can run the command outside pinion, allow more \
             under `sandbox` in settings.json (allowWrite, allowRead, allowSockets, env, network), or {TURN_OFF}."
        ))
    }
}

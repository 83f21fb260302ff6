//! Looking at a session's sandbox, and changing it.

use std::path::PathBuf;

use pinion_error::{Error, Result};
use pinion_sandbox::{HostPattern, Mode as SandboxMode, Permission, Policy};

use super::AgentSession;

impl AgentSession {
    pub(super) fn policy(&self) -> &Policy {
        &self.lane.host.environment.policy
    }

    /// How tools and commands are confined.
    pub fn sandbox_mode(&self) -> SandboxMode {
        self.policy().mode()
    }

    /// Sets the mode, here and in the sessions that follow this one. Commands that would keep more rights than the new
    /// mode gives are killed. Returns how many that were.
    pub fn set_sandbox_mode(&self, mode: SandboxMode) -> usize {
        self.lane.plugin_state.release_sandbox();
        if !self.sandbox_mode().is_within(mode) {
            self.lane.host.endpoints.programs.limit(mode);
        }
        self.machine().set_mode(mode)
    }

    /// Takes a right back. For a path, running commands are killed. Returns how many that were.
    pub fn revoke(&self, permission: &Permission) -> Result<usize> {
        self.machine().revoke(permission)
    }

    /// Lets the agent read the paths in `typed` until the session ends, unless they are known to hold secrets.
    pub(super) fn open_mentioned(&self, typed: &str) {
        if self.origin.options.backend.is_none() {
            self.machine().open_mentioned(typed);
        }
    }

    /// Lets the agent write at `path` until the session ends. Returns the real path.
    pub fn allow_write(&self, path: &str) -> Result<PathBuf> {
        self.machine().allow_write(path)
    }

    /// Lets the agent reach a host, as `sandbox.network` names one, until the session ends.
    pub fn allow_host(&self, host: &str) -> Result<()> {
        let host: HostPattern = host.parse().map_err(|cause| Error::Invalid(format!("{cause}.")))?;
        self.machine().allow(Permission::Host { host: host.to_string() })
    }
}

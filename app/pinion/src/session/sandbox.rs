//! Looking at a session's sandbox, and changing it.

use std::path::PathBuf;

use pinion_error::{Error, Result};
use pinion_sandbox::{HostPattern, Lifetime, Mode as SandboxMode, Permission, Policy};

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
            self.lane.host.endpoints.limit_programs(mode);
        }
        self.policy().set_mode(mode)
    }

    /// Takes a right back. For a path, running commands are killed. Returns how many that were.
    pub fn revoke(&self, permission: &Permission) -> Result<usize> {
        if self.policy().grants().iter().all(|grant| grant.permission != *permission) {
            return Err(Error::Invalid(format!("There is no permission to {}.", permission.action())));
        }
        self.policy()
            .revoke(permission)
            .map_err(|cause| Error::Invalid(format!("Cannot revoke the permission: {cause}.")))
    }

    /// Lets the agent read the paths in `typed` until the session ends, unless they are known to hold secrets.
    pub(super) fn open_mentioned(&self, typed: &str) {
        if self.origin.options.backend.is_none() {
            pinion_default_sandbox::open_mentioned(self.policy(), typed);
        }
    }

    /// Lets the agent write at `path` until the session ends. Returns the real path.
    pub fn allow_write(&self, path: &str) -> Result<PathBuf> {
        let permission = self.policy().permission_to_write(path).map_err(|it| Error::Invalid(it.to_string()))?;
        self.allow(permission.clone())?;
        self.policy().make_granted_folder(&permission);
        self.policy().resolve(path).map_err(|cause| Error::Invalid(format!("{path}: {cause}.")))
    }

    /// Lets the agent reach a host, as `sandbox.network` names one, until the session ends.
    pub fn allow_host(&self, host: &str) -> Result<()> {
        let host: HostPattern = host.parse().map_err(|cause| Error::Invalid(format!("{cause}.")))?;
        self.allow(Permission::Host { host: host.to_string() })
    }

    fn allow(&self, permission: Permission) -> Result<()> {
        self.policy().grant(permission, Lifetime::Session).map(drop).map_err(|cause| Error::Invalid(cause.to_string()))
    }
}

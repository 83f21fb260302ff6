//! Looking at a session's sandbox, and widening it.

use std::path::PathBuf;

use pinion_sandbox::HostPattern;

use super::AgentSession;
use crate::{Error, Result, SandboxMode};

impl AgentSession {
    /// How tools and commands are confined.
    pub fn sandbox_mode(&self) -> SandboxMode {
        self.lane.shared.environment.policy.mode()
    }

    /// What commands are forbidden, in the words that the model is told.
    pub fn confinement(&self) -> Option<String> {
        self.lane.shared.environment.backend.confinement()
    }

    /// Lets the agent write at `path` until the session ends. Returns the real path.
    pub fn allow_write(&self, path: &str) -> Result<PathBuf> {
        let policy = &self.lane.shared.environment.policy;
        let real = policy.openable(path).map_err(|refusal| Error::Invalid(refusal.to_string()))?;
        policy.allow_write(real.clone());
        Ok(real)
    }

    /// Lets the agent reach a host, as `sandbox.network` names one, until the session ends.
    pub fn allow_host(&self, host: &str) -> Result<()> {
        let host: HostPattern = host.parse().map_err(|cause| Error::Invalid(format!("{cause}.")))?;
        self.lane.shared.environment.policy.allow_host(host);
        Ok(())
    }
}

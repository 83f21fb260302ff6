//! This machine, under a session's policy.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pinion_agent::async_trait;
use pinion_config::{Context, read_bytes};
use pinion_error::{Error, Result};
use pinion_sandbox::{Grant, Lifetime, Mode, Permission, Policy};

use crate::{Machine, workspace};

/// This machine.
pub struct LocalMachine {
    /// Resolves the paths that the user names.
    pub context: Context,
    /// The session's policy.
    pub policy: Arc<Policy>,
}

#[async_trait]
impl Machine for LocalMachine {
    fn set_mode(&self, mode: Mode) -> usize {
        self.policy.set_mode(mode)
    }

    fn grants(&self) -> Vec<Grant> {
        self.policy.grants()
    }

    fn allow_write(&self, path: &str) -> Result<PathBuf> {
        let permission = self.policy.permission_to_write(path).map_err(|it| Error::Invalid(it.to_string()))?;
        self.allow(permission.clone())?;
        self.policy.make_granted_folder(&permission);
        self.policy.resolve(path).map_err(|cause| Error::Invalid(format!("{path}: {cause}.")))
    }

    fn allow(&self, permission: Permission) -> Result<()> {
        self.policy.grant(permission, Lifetime::Session).map(drop).map_err(|cause| Error::Invalid(cause.to_string()))
    }

    fn revoke(&self, permission: &Permission) -> Result<usize> {
        if self.grants().iter().all(|grant| grant.permission != *permission) {
            return Err(Error::Invalid(format!("There is no permission to {}.", permission.action())));
        }
        self.policy
            .revoke(permission)
            .map_err(|cause| Error::Invalid(format!("Cannot revoke the permission: {cause}.")))
    }

    fn open_mentioned(&self, typed: &str) {
        pinion_default_sandbox::open_mentioned(&self.policy, typed);
    }

    fn read_named(&self, path: &Path) -> Result<(PathBuf, Vec<u8>)> {
        let path = self.context.resolve(path);
        self.policy.show([path.clone()]);
        let bytes = read_bytes(&path)?.ok_or_else(|| Error::file(&path, "there is no such file."))?;
        Ok((path, bytes))
    }

    async fn prepare_for_changes(&self) -> std::io::Result<()> {
        self.policy.prepare_for_changes().await
    }

    async fn set_aside_planted(&self) -> Option<String> {
        let policy = self.policy.has_unchecked_changes().then(|| self.policy.clone())?;
        tokio::task::spawn_blocking(move || policy.set_aside_planted()).await.ok()?
    }

    async fn stop_commands(&self) {
        self.policy.stop_commands().await;
    }

    fn paths(&self) -> Vec<String> {
        workspace::paths(self.policy.workspace())
    }

    fn paths_starting_with(&self, typed: &str) -> Vec<String> {
        workspace::paths_starting_with(|folder| self.context.variables.resolve(self.policy.workspace(), folder), typed)
    }

    fn git_branch(&self) -> Option<String> {
        workspace::git_branch(self.policy.workspace())
    }
}

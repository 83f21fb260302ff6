//! Steers the other machine's sandbox, and lists its paths.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use pinion_agent::async_trait;
use pinion_error::Result;
use pinion_machine::Machine;
use pinion_sandbox::{Grant, Lifetime, Mode, Permission};
use serde::de::DeserializeOwned;
use serde_bytes::ByteBuf;

use super::RemoteSession;
use crate::client::connection::{Patience, State};
use crate::protocol::{Fault, FileAction, Request, SandboxAction};

impl RemoteSession {
    /// Starts no new helper.
    fn change<T: DeserializeOwned>(&self, action: SandboxAction) -> Result<T, Fault> {
        let is_restriction = matches!(action, SandboxAction::SetMode(_) | SandboxAction::Revoke(_));
        let ((connection, id), patience) =
            (self.current(), if is_restriction { Patience::Queued } else { Patience::WhileConnected });
        self.inbox.cache.clear();
        connection.wait(Request::In(id, action.into()), patience, &|| false)
    }

    /// Returns once this is done or the connection is down. It needs doing only if the agent has acted.
    async fn clean_up(&self, action: SandboxAction) {
        let (connection, id) = self.current();
        if self.inbox.has_acted.load(Ordering::Relaxed) {
            let mut state = connection.state.subscribe();
            tokio::select! {
                _ = connection.call::<()>(Request::In(id, action.into())) => {}
                _ = state.wait_for(|state| *state != State::Up) => {}
            }
        }
    }
}

#[async_trait]
impl Machine for RemoteSession {
    fn set_mode(&self, mode: Mode) -> usize {
        self.inbox.home.policy.set_mode(mode) + self.change::<u16>(SandboxAction::SetMode(mode)).map_or(0, usize::from)
    }

    /// This machine has the hosts that tools such as `fetch` may reach.
    fn grants(&self) -> Vec<Grant> {
        let mut grants: Vec<_> = self.change(SandboxAction::Grants).unwrap_or_default();
        let own: Vec<_> = self.inbox.home.policy.grants().into_iter().filter(|it| !grants.contains(it)).collect();
        grants.extend(own);
        grants
    }

    fn allow_write(&self, path: &str) -> Result<PathBuf> {
        Ok(self.change(SandboxAction::AllowWrite(path.into()))?)
    }

    fn allow(&self, permission: Permission) -> Result<()> {
        if let Permission::Host { .. } = permission {
            self.inbox.home.policy.grant(permission.clone(), Lifetime::Session)?;
        }
        Ok(self.change(SandboxAction::Allow(permission))?)
    }

    fn revoke(&self, permission: &Permission) -> Result<usize> {
        let (policy, there) = (&self.inbox.home.policy, self.change(SandboxAction::Revoke(permission.clone())));
        match policy.grants().iter().any(|grant| grant.permission == *permission) {
            true => Ok(policy.revoke(permission)?),
            false => Ok(there?),
        }
    }

    /// Only the words that could name a path leave this machine.
    fn open_mentioned(&self, typed: &str) {
        self.inbox.cache.clear();
        let lines: Vec<_> = pinion_default_sandbox::path_candidates(typed).collect();
        if !lines.is_empty() {
            self.notify(SandboxAction::OpenMentioned(lines.join("\n")));
            self.inbox.mentioned.lock().unwrap().push(lines.join("\n"));
        }
    }

    fn read_named(&self, path: &Path) -> Result<(PathBuf, Vec<u8>)> {
        let (path, bytes): (_, ByteBuf) = self.ask(FileAction::ReadNamed(path.into()))?;
        Ok((path, bytes.into_vec()))
    }

    async fn prepare_for_changes(&self) -> std::io::Result<()> {
        self.inbox.note_change();
        self.notify(SandboxAction::PrepareForChanges);
        Ok(())
    }

    /// The other side warns by itself, also if the connection is down now.
    async fn set_aside_planted(&self) -> Option<String> {
        self.clean_up(SandboxAction::SetAsidePlanted).await;
        None
    }

    async fn stop_commands(&self) {
        self.clean_up(SandboxAction::StopCommands).await;
        self.inbox.has_acted.store(false, Ordering::Relaxed);
    }

    fn paths(&self) -> Vec<String> {
        self.ask(FileAction::Paths).unwrap_or_default()
    }

    fn paths_starting_with(&self, typed: &str) -> Vec<String> {
        self.ask(FileAction::PathsStartingWith(typed.into())).unwrap_or_default()
    }

    fn git_branch(&self) -> Option<String> {
        self.inbox.branch.lock().unwrap().clone()
    }

    fn is_connected(&self) -> bool {
        *self.current().0.state.borrow() == State::Up
    }

    async fn changed(&self) {
        self.inbox.changed.notified().await;
    }
}

//! Asks the user for permissions, and keeps their answers.

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, RwLock, Weak};

use futures::future::BoxFuture;
use pinion_files::{Draft, PRIVATE};
use serde::{Deserialize, Serialize};

use super::{Policy, State};
use crate::error::Context;
use crate::network::Endpoint;
use crate::storage::id_of;
use crate::{Approver, Denial, Grant, HostPattern, Lease, Lifetime, Network, Permission, SandboxRequest};

/// A longer request is refused, because nobody could judge it.
const MAX_REQUEST_BYTES: usize = 4000;

/// The file with what the user always allows in one project.
#[derive(Serialize, Deserialize)]
struct Saved {
    /// The path is there for whoever reads the file, whose name is a hash.
    project: String,
    allowed: Vec<Permission>,
}

/// A lease that takes back the grant with this number.
fn lease(state: Weak<RwLock<State>>, number: u64) -> Lease {
    Lease(Some(Box::new(move || {
        let Some(state) = state.upgrade() else { return };
        let mut state = state.write().unwrap();
        let ended: Vec<_> = state.grants.extract_if(.., |(own, _)| *own == number).collect();
        if ended.iter().any(|(_, grant)| is_for_files(&grant.permission)) {
            state.layout = None;
        }
    })))
}

fn is_for_files(permission: &Permission) -> bool {
    matches!(permission, Permission::Read { .. } | Permission::Write { .. })
}

/// A program with a sandbox of its own asks through the session's, which keeps the answers.
impl Approver for Policy {
    fn approve<'a>(&'a self, request: &'a SandboxRequest) -> BoxFuture<'a, Option<Lifetime>> {
        Box::pin(async { self.request(request.clone()).await.ok().map(|_| Lifetime::Once) })
    }

    fn is_present(&self) -> bool {
        self.can_ask()
    }
}

impl Policy {
    /// Whether there is a user to ask.
    pub fn can_ask(&self) -> bool {
        self.approver.get().is_some_and(|approver| approver.is_present())
    }

    /// Asks the user, unless they have already agreed.
    pub async fn request(&self, request: SandboxRequest) -> Result<Lease, Denial> {
        let approver = self.approver.get().ok_or(Denial::NoUser);
        let _turn = self.asking.lock().await;
        if self.is_granted(&request.permission) {
            return Ok(Lease::default());
        }
        if request.running.is_some() && self.activity.denied.lock().unwrap().contains(&request.permission) {
            return Err(Denial::Refused);
        }
        if request.subject().len() > MAX_REQUEST_BYTES {
            return Err(Denial::TooLong);
        }
        let Some(lifetime) = approver?.approve(&request).await else {
            self.activity.denied.lock().unwrap().push(request.permission);
            return Err(Denial::Refused);
        };
        if matches!(request.permission, Permission::Unconfined { .. }) {
            return Ok(Lease::default());
        }
        Ok(self.grant(request.permission.clone(), lifetime).unwrap_or_else(|error| {
            self.warn(format!("Your answer applies only to this session, because it could not be saved: {error}."));
            self.add_grant(Grant { permission: request.permission, lifetime: Lifetime::Session })
        }))
    }

    /// Asks on behalf of a process in the sandbox, which waits meanwhile. The model is told of a refusal.
    pub async fn request_for_command(&self, permission: Permission) -> Result<(), String> {
        if self.is_granted(&permission) {
            return Ok(());
        }
        let command = self.activity.running().pop();
        let running = Some(command.as_ref().map_or("a background process", |command| &command.label).to_owned());
        let request =
            SandboxRequest { plugin: "pinion".into(), tool_call_id: None, running, permission: permission.clone() };
        let is_network = !matches!(permission, Permission::GitConfig { .. });
        let answer = match self.network() {
            network if (is_network && network.is_limited()) || !self.can_ask() => Err(Denial::NoUser),
            _ => self.request(request).await,
        };
        match answer {
            Ok(lease) => {
                if let Some(command) = command {
                    command.leases.lock().unwrap().push(lease);
                }
                Ok(())
            }
            Err(Denial::Refused) => {
                let text = format!("The user did not allow a command to {}.", permission.action());
                self.note(&text);
                Err(text)
            }
            Err(_) => {
                let (action, remedy) = (permission.action(), permission.remedy());
                let text = format!("The sandbox does not allow commands to {action}. To allow it, {remedy}.");
                self.report(text.clone());
                Err(text)
            }
        }
    }

    /// Gives a permission without asking. It fails only if one for the project cannot be saved.
    pub fn grant(&self, permission: Permission, lifetime: Lifetime) -> io::Result<Lease> {
        if lifetime == Lifetime::Project {
            self.edit_saved(|saved| saved.push(permission.clone()))?;
        }
        Ok(self.add_grant(Grant { permission, lifetime }))
    }

    /// Makes the folder that a permission to write is for, if it is missing.
    pub fn make_granted_folder(&self, permission: &Permission) {
        if let Permission::Write { path } = permission
            && let Ok(folder) = self.writable_real(path.as_ref())
        {
            // It fails if a file is there, which is then what was meant.
            let _ = folder.make_dir();
        }
    }

    pub(super) fn add_grant(&self, grant: Grant) -> Lease {
        let mut state = self.state.write().unwrap();
        let written = if let Permission::Write { path } = &grant.permission { Some(path.into()) } else { None };
        if is_for_files(&grant.permission) {
            state.layout = None;
        }
        state.grants_made += 1;
        let (number, is_once) = (state.grants_made, grant.lifetime == Lifetime::Once);
        if is_once || state.grants.iter().all(|(_, known)| *known != grant) {
            state.grants.push((number, grant));
        }
        drop(state);
        // A path that is trusted without a grant counts as one whose grant has ended, so the grant comes first.
        written.into_iter().for_each(|path| self.extensions.repository.trust(path));
        if is_once { lease(Arc::downgrade(&self.state), number) } else { Lease::default() }
    }

    /// What the user has allowed for the session or for the project.
    pub fn grants(&self) -> Vec<Grant> {
        let state = self.state.read().unwrap();
        state.grants.iter().map(|(_, grant)| grant.clone()).filter(|grant| grant.lifetime != Lifetime::Once).collect()
    }

    /// Takes a permission back. A process keeps the files that it could use, so for a path all commands are killed.
    /// Returns how many that were.
    pub fn revoke(&self, permission: &Permission) -> io::Result<usize> {
        if self.grants().contains(&Grant { permission: permission.clone(), lifetime: Lifetime::Project }) {
            self.edit_saved(|saved| saved.retain(|known| known != permission))?;
        }
        self.change(|state| state.grants.retain(|(_, grant)| grant.permission != *permission));
        self.revoked.notify_waiters();
        Ok(if is_for_files(permission) { self.activity.stop() } else { 0 })
    }

    /// Whether the user has given this permission, or one that includes it.
    pub fn is_granted(&self, wanted: &Permission) -> bool {
        self.any_grant(|held| match (held, wanted) {
            (Permission::Push { url }, Permission::Fetch { url: wanted }) => url == wanted,
            _ => held == wanted,
        })
    }

    fn any_grant(&self, covers: impl Fn(&Permission) -> bool) -> bool {
        // An answer from an earlier session does not open a network that has been closed since.
        let is_limited = self.config.network.is_limited();
        let state = self.state.read().unwrap();
        let holds = |grant: &Grant| !is_limited || grant.lifetime != Lifetime::Project;
        state.grants.iter().any(|(_, grant)| holds(grant) && covers(&grant.permission))
    }

    /// Whether the user has listed a host or agreed to it, so that commands can send it anything.
    pub fn reaches(&self, endpoint: &Endpoint) -> bool {
        let covers = |host: &str| host.parse::<HostPattern>().is_ok_and(|pattern| pattern.allows(endpoint));
        let is_granted = || self.any_grant(|held| matches!(held, Permission::Host { host } if covers(host)));
        (self.network().lists(endpoint) || is_granted()) && !self.reserves(endpoint)
    }

    /// Whether this is a port that pinion itself serves on.
    pub fn reserves(&self, endpoint: &Endpoint) -> bool {
        let is_reserved =
            self.config.is_reserved_port.as_ref().filter(|_| crate::network::is_local_host(&endpoint.host));
        is_reserved.is_some_and(|is_reserved| is_reserved(endpoint.port))
    }

    /// Returns once the user has taken a permission back, and commands may no longer reach this server.
    pub async fn until_revoked(&self, endpoint: &Endpoint) {
        self.revoked.notified().await;
        while self.reaches(endpoint) {
            self.revoked.notified().await;
        }
    }

    /// Whether a project's own choice of a server can be reached.
    pub fn reaches_host(&self, host: &str, port: u16) -> bool {
        self.network() == Network::On || Endpoint::new(host, port).is_some_and(|endpoint| self.reaches(&endpoint))
    }

    /// Whether the origins granted to plugins, and the user's MCP servers, are held to the listed hosts too.
    pub fn limits_plugins(&self) -> bool {
        self.mode().is_strict() || self.network().is_limited()
    }

    fn saved_file(&self) -> Option<PathBuf> {
        let name = format!("{}.json", id_of(&self.project, &self.config.label));
        Some(self.config.state_dir.as_ref()?.join("permissions").join(name))
    }

    pub(super) fn read_saved(&self) -> io::Result<Vec<Permission>> {
        let Some(file) = self.saved_file() else { return Ok(Vec::new()) };
        let saved = match std::fs::read_to_string(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            text => text.and_then(|text| Ok(serde_json::from_str::<Saved>(text.trim_start_matches('\u{feff}'))?)),
        };
        saved.map(|saved| saved.allowed).context(format_args!("fix or delete {}", file.display()))
    }

    /// Changes the file. It reads it again first, since another session may have added to it.
    fn edit_saved(&self, edit: impl FnOnce(&mut Vec<Permission>)) -> io::Result<()> {
        let file = self.saved_file().ok_or_else(|| io::Error::other("there is no agent directory"))?;
        let mut saved = Saved { project: self.project.to_string_lossy().into(), allowed: self.read_saved()? };
        edit(&mut saved.allowed);
        let draft = Draft::holding(&file, PRIVATE, &serde_json::to_vec_pretty(&saved)?);
        draft.and_then(Draft::replace).map(drop).context(file.display())
    }
}

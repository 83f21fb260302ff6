//! Decides which servers and repositories commands may reach.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use http::HeaderValue;
use pinion_git_guard::Repositories;
use pinion_sandbox::extension::Endpoint;
use pinion_sandbox::{Permission, Policy};
use pinion_toolchains::{Registries, UserToolchains};

use crate::downloads;
use crate::messages::Refusal;

pub(crate) struct Access {
    pub policy: Arc<Policy>,
    pub toolchains: Arc<UserToolchains>,
    pub repositories: Arc<Repositories>,
    /// What the user's credential helper gave for each repository.
    pub git_credentials: Mutex<HashMap<String, HeaderValue>>,
}

impl Access {
    pub fn registries(&self) -> &Registries {
        self.toolchains.registries(&self.policy.config)
    }

    /// The servers of the user's own indexes and of the trusted remotes.
    pub fn named_endpoints(&self) -> impl Iterator<Item = Endpoint> {
        let indexes = self.registries().indexes.iter().filter_map(Endpoint::of);
        indexes.chain(self.repositories.trusted_endpoints(&self.policy))
    }

    /// Whether the proxy has to see the requests for this host.
    pub fn inspects(&self, endpoint: &Endpoint) -> bool {
        let registries = self.registries();
        let is_source = self.downloads_from(endpoint) && downloads::is_source(&registries.indexes, endpoint);
        (is_source && (!self.policy.reaches(endpoint) || registries.has_credential_for(endpoint)))
            || self.repositories.has_remote_at(&self.policy, endpoint)
    }

    pub fn downloads_from(&self, endpoint: &Endpoint) -> bool {
        self.policy.allows_downloads() && self.policy.network().is_within_limit(endpoint)
    }

    pub async fn require_host(&self, endpoint: &Endpoint) -> Result<(), Refusal> {
        if self.policy.reaches(endpoint) {
            return Ok(());
        } else if self.policy.reserves(endpoint) {
            let text = format!("{endpoint} is pinion's own page, which commands cannot be allowed to reach.");
            self.policy.note(&text);
            return Err(text.into());
        }
        Ok(self.policy.request_for_command(Permission::Host { host: endpoint.to_string() }).await?)
    }

    /// Whether the user's settings, the repository as it was at the start, or an earlier answer allow a fetch or a push.
    pub fn allows_git(&self, permission: &Permission, endpoint: Option<&Endpoint>) -> bool {
        let downloads = endpoint.map_or(self.policy.allows_downloads() && !self.policy.network().is_limited(), |it| {
            self.downloads_from(it)
        });
        self.policy.is_granted(permission)
            || match permission {
                Permission::Fetch { url } if downloads && self.repositories.is_trusted(&self.policy, url) => true,
                Permission::Fetch { url } | Permission::Push { url } => {
                    self.repositories.allows_push(&self.policy, url)
                }
                _ => false,
            }
    }
}

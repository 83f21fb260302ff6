//! The project's repositories, and which of their remotes the user chose.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use pinion_sandbox::extension::{AnyPath, Endpoint, RepositoryPaths, Resolver, is_under, read_text, real_path};
use pinion_sandbox::{Permission, Policy, PolicyConfig};
use pinion_toolchains::{UserToolchains, git_config};
use url::Url;

use crate::config;
use crate::remotes::{Remote, address, is_same, marker_file, new_destinations, remotes};
use crate::repository::Repository;
use crate::scan::Scan;

/// Each guarded repository costs a few mounts. Any more are only checked afterwards.
const MAX_GUARDED_REPOSITORIES: usize = 200;
/// A guarded repository cannot be deleted, and builds have to delete those that they clone into these folders.
const BUILD_FOLDERS: [&str; 10] =
    ["node_modules", "target", "build", "_build", ".build", "_deps", "deps", ".venv", ".tox", ".terraform"];

/// The repository that a workspace lies in, as it was at the start, and the nested ones that are guarded.
pub struct Repositories {
    pub(crate) own: Repository,
    nested_configs: Mutex<Vec<PathBuf>>,
    toolchains: Arc<UserToolchains>,
    trusted_remotes: OnceLock<Vec<Remote>>,
}

impl Repositories {
    /// Finds the repository around `workspace`. That and `home` are real paths.
    pub fn find(config: &PolicyConfig, workspace: &Path, home: Option<&Path>, toolchains: Arc<UserToolchains>) -> Self {
        let real = |path: &PathBuf| real_path(&workspace.join(path)).unwrap_or_else(|_| path.clone());
        // A workspace in one of pinion's own folders, such as an eval's, is no part of a repository around that.
        let protected = config.protected.iter().map(real).find(|folder| workspace.starts_with(folder));
        let own = Repository::around(workspace, home)
            .filter(|it| protected.as_ref().zip(it.paths.top.as_ref()).is_none_or(|(own, top)| top.starts_with(own)));
        let (nested_configs, trusted_remotes) = Default::default();
        Self { own: own.unwrap_or_default(), nested_configs, toolchains, trusted_remotes }
    }

    /// The paths that a policy needs rules for.
    pub fn paths(&self) -> RepositoryPaths {
        RepositoryPaths { readable: self.own.local_remotes(), ..self.own.paths.clone() }
    }

    /// Guards the hooks and configs of the repositories in `scan`, but for those in the folders `searched` before.
    pub(crate) fn guard_nested(&self, policy: &Policy, scan: &Scan, searched: &[AnyPath]) {
        let is_built = |marker: &Path| {
            let inside = marker.strip_prefix(policy.project()).unwrap_or(marker);
            inside.iter().any(|name| BUILD_FOLDERS.iter().any(|it| name == *it))
        };
        let is_new = |marker: &&PathBuf| {
            marker.parent() != Some(policy.project()) && !searched.iter().any(|it| marker.starts_with(&**it))
        };
        let (mut resolver, mut guarded) = (Resolver::new(policy.project()), Vec::new());
        for marker in scan.markers.iter().filter(is_new).filter(|it| !is_built(it)).take(MAX_GUARDED_REPOSITORIES) {
            let repository = marker.parent().and_then(|top| Repository::around(top, policy.home.as_deref()));
            let executed = repository.unwrap_or_default().paths.executed;
            // The `.git` file of a worktree or a submodule is left free, so that git can remove those.
            guarded.extend(executed.iter().filter(|path| *path != marker).map(|path| resolver.pin(path)));
        }
        guarded.retain(|path| !is_under(policy.workspace(), path));
        self.nested_configs.lock().unwrap().extend(guarded.iter().filter(|it| it.ends_with("config")).cloned());
        policy.add_guards(guarded, resolver.pinned);
    }

    /// The configs of the repository, its submodules and the nested repositories that are guarded.
    pub(crate) fn configs(&self) -> Vec<PathBuf> {
        let nested = self.nested_configs.lock().unwrap();
        self.own.configs.iter().map(|(path, _)| path).chain(&*nested).cloned().collect()
    }

    fn users_settings(&self, policy: &Policy) -> &[(String, String)] {
        &self.toolchains.registries(&policy.config).git_settings
    }

    /// The remotes that the repository had at the start, but for those that an agent once added.
    pub(crate) fn trusted_remotes(&self, policy: &Policy) -> &[Remote] {
        self.trusted_remotes.get_or_init(|| {
            let (state_dir, users) = (policy.config.state_dir.as_deref(), self.users_settings(policy));
            let is_added = |config, url: &str| state_dir.is_some_and(|dir| marker_file(dir, config, url).exists());
            (self.own.configs.iter())
                .flat_map(|(path, text)| remotes(text, users).into_iter().filter(move |it| !is_added(path, &it.url)))
                .collect()
        })
    }

    /// The addresses of the trusted remotes, and of those that the configs have now.
    fn addresses(&self, policy: &Policy) -> impl Iterator<Item = String> {
        let configs = self.configs().into_iter().chain([policy.project().join(".git/config")]);
        let now = configs.filter_map(|path| read_text(&path)).flat_map(|it| remotes(&it, self.users_settings(policy)));
        self.trusted_remotes(policy).iter().cloned().chain(now).map(|remote| remote.address)
    }

    /// The servers of the trusted remotes.
    pub fn trusted_endpoints(&self, policy: &Policy) -> impl Iterator<Item = Endpoint> {
        self.trusted_remotes(policy).iter().filter_map(|remote| Endpoint::of(&remote.address.parse().ok()?))
    }

    /// The address of the remote that a request is for.
    pub fn find_remote(&self, policy: &Policy, address: &str) -> Option<String> {
        self.addresses(policy).find(|known| is_same(known, address))
    }

    /// Whether a remote is reached at this server over HTTP.
    pub fn has_remote_at(&self, policy: &Policy, endpoint: &Endpoint) -> bool {
        self.addresses(policy).any(|address| http_endpoint(&address).is_some_and(|own| own.is(endpoint)))
    }

    /// Whether the repository had this remote at the start, and no agent added it.
    pub fn is_trusted(&self, policy: &Policy, address: &str) -> bool {
        self.trusted_remotes(policy).iter().any(|remote| is_same(&remote.address, address))
    }

    /// Whether `sandbox.allowPush` names this address, or a trusted remote that has it.
    pub fn allows_push(&self, policy: &Policy, wanted: &str) -> bool {
        policy.config.allow_push.iter().any(|entry| {
            let named = self.trusted_remotes(policy).iter().filter(|remote| remote.name == *entry);
            named.map(|it| it.address.clone()).chain(address(entry)).any(|allowed| is_same(&allowed, wanted))
        })
    }

    /// Whether a change to a config can be made unasked: it runs no program, and sends no push to a stranger.
    pub(crate) fn is_harmless_change(&self, policy: &Policy, config: &Path, old: &str, new: &str) -> bool {
        let at_start = self.own.configs.iter().find(|(path, _)| path == config).map_or("", |(_, text)| text);
        let is_allowed = |address: &String| {
            self.is_trusted(policy, address)
                || self.allows_push(policy, address)
                || policy.is_granted(&Permission::Fetch { url: address.clone() })
                || http_endpoint(address).is_some_and(|endpoint| policy.reaches(&endpoint))
        };
        config::is_harmless_change(old, new)
            && new_destinations([at_start, old], new, self.users_settings(policy)).iter().all(is_allowed)
    }

    /// The repository's own settings as they were at the start.
    pub fn settings(&self) -> impl Iterator<Item = (String, String)> {
        self.own.configs.iter().take(1).flat_map(|(_, text)| git_config::settings(text))
    }

    /// The value that the repository's settings, or else the user's, gave a key at the start.
    pub fn setting(&self, policy: &Policy, key: &str) -> Option<String> {
        let all = self.users_settings(policy).iter().cloned().chain(self.settings());
        all.filter(|(known, _)| known == key).map(|(_, value)| value).last()
    }
}

fn http_endpoint(address: &str) -> Option<Endpoint> {
    Endpoint::of(&Url::parse(address).ok().filter(|url| url.scheme().starts_with("http"))?)
}

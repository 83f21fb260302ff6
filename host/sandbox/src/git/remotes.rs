//! The repository's remotes: which there are, and which of them the user chose.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use percent_encoding::percent_decode_str;
use url::Url;

use super::{config, read};
use crate::network::Endpoint;
use crate::storage::{id_of, save};
use crate::{Permission, Policy, resolve};

type Settings = [(String, String)];

#[derive(Clone, PartialEq)]
pub(crate) struct Remote {
    pub name: String,
    /// As the config has it.
    url: String,
    /// As the proxy sees it in a request.
    pub address: String,
}

pub(crate) fn ssh_address(host: &str, port: Option<u16>, path: &str) -> String {
    match port {
        Some(port) => format!("ssh://{host}:{port}/{}", path.trim_start_matches('/')),
        None => format!("{host}:{path}"),
    }
}

fn address(url: &str) -> Option<String> {
    if !url.contains("://") {
        return config::is_network_url(url).then(|| url.into());
    }
    let mut url = Url::parse(url).ok()?;
    if url.scheme().contains("ssh") {
        let host = [url.username(), url.host_str()?].join("@");
        let path = percent_decode_str(url.path()).decode_utf8_lossy().replacen("/~", "~", 1);
        return Some(ssh_address(host.trim_start_matches('@'), url.port(), &path));
    }
    let _ = (url.set_username(""), url.set_password(None));
    url.has_host().then(|| url.as_str().trim_end_matches('/').into())
}

/// Forges take a repository's name with and without its ending.
fn is_same(one: &str, other: &str) -> bool {
    one.trim_end_matches(".git") == other.trim_end_matches(".git")
}

/// The remotes in a config, for fetching and for pushing, after the rules that rewrite URLs.
fn remotes(text: &str, users: &Settings) -> Vec<Remote> {
    let own: Vec<_> = config::settings(text).collect();
    let rewritten = |url: &str, ending: &str| {
        let rules = users.iter().chain(&own).filter(|(_, start)| url.starts_with(start.as_str()));
        let rules =
            rules.filter_map(|(key, start)| Some((key.strip_prefix("url.")?.strip_suffix(ending)?, start.len())));
        rules.max_by_key(|(_, length)| *length).map(|(base, length)| format!("{base}{}", &url[length..]))
    };
    let mut found = Vec::new();
    for (key, url) in &own {
        let Some((name, "url" | "pushurl")) = key.strip_prefix("remote.").and_then(|key| key.rsplit_once('.')) else {
            continue;
        };
        let urls = [rewritten(url, ".insteadof").or(Some(url.clone())), rewritten(url, ".pushinsteadof")];
        let addresses = urls.into_iter().flatten().filter_map(|url| address(&url));
        found.extend(addresses.map(|address| Remote { name: name.into(), url: url.clone(), address }));
    }
    found
}

/// The file whose presence says that an agent put this URL into this config.
fn mark(state_dir: &Path, config: &Path, url: &str) -> PathBuf {
    state_dir.join("added-remotes").join(id_of(config, url))
}

/// Keeps a remote that an agent has added from counting as the user's in a later session.
pub(crate) fn record_added(state_dir: Option<&Path>, config: &Path, old: &str, new: &str) -> std::io::Result<()> {
    let (Some(state_dir), known) = (state_dir, remotes(old, &[])) else { return Ok(()) };
    let mut added = remotes(new, &[]).into_iter().filter(|remote| known.iter().all(|it| it.url != remote.url));
    added.try_for_each(|Remote { url, address, .. }| save(&mark(state_dir, config, &url), address.as_bytes()).map(drop))
}

/// Where the user's own `git push` would go under `new`, and would not under any of the configs in `before`.
pub(crate) fn new_destinations(before: [&str; 2], new: &str, users: &Settings) -> Vec<String> {
    let known: Vec<_> = before.iter().flat_map(|text| remotes(text, users)).collect();
    let used = |text: &str| -> Vec<String> {
        let is_choice = |key: &str| key.starts_with("branch.") && key.ends_with("remote");
        let names: Vec<_> = config::settings(text).filter(|(key, _)| is_choice(key)).map(|(_, name)| name).collect();
        remotes(text, users).into_iter().filter(|remote| names.contains(&remote.name)).map(|it| it.address).collect()
    };
    let is_moved = |remote: &Remote| !known.contains(remote) && known.iter().any(|it| it.name == remote.name);
    let moved = remotes(new, users).into_iter().filter(is_moved).map(|remote| remote.address);
    let used_before: Vec<_> = before.into_iter().flat_map(used).collect();
    moved.chain(used(new).into_iter().filter(|address| !used_before.contains(address))).collect()
}

impl Policy {
    pub(crate) fn read_trusted_remotes(&self, users: &Settings) -> Vec<Remote> {
        let is_added =
            |config, url: &str| self.config.state_dir.as_ref().is_some_and(|dir| mark(dir, config, url).exists());
        let configs = self.repository.iter().flat_map(|repository| &repository.configs);
        configs
            .flat_map(|(path, text)| remotes(text, users).into_iter().filter(move |it| !is_added(path, &it.url)))
            .collect()
    }

    /// Those of the start, and those that the configs have now.
    fn all_remotes(&self) -> impl Iterator<Item = Remote> {
        let (paths, configs) = (self.paths(), self.git_configs().into_iter().chain([self.project.join(".git/config")]));
        let now =
            configs.filter_map(|path| read(&path)).flat_map(|text| remotes(&text, &paths.registries.git_settings));
        paths.remotes.iter().cloned().chain(now)
    }

    /// The address of the remote that a request is for.
    pub(crate) fn find_remote(&self, address: &str) -> Option<String> {
        self.all_remotes().map(|remote| remote.address).find(|known| is_same(known, address))
    }

    /// Whether a remote is reached there over HTTP.
    pub(crate) fn has_remote_at(&self, endpoint: &Endpoint) -> bool {
        self.all_remotes().any(|remote| http_endpoint(&remote.address).is_some_and(|own| own.is(endpoint)))
    }

    pub(crate) fn was_remote_at_start(&self, address: &str) -> bool {
        self.paths().remotes.iter().any(|remote| is_same(&remote.address, address))
    }

    /// Whether `sandbox.allowPush` names it.
    pub(crate) fn allows_push(&self, wanted: &str) -> bool {
        self.config.allow_push.iter().any(|entry| {
            let named = self.paths().remotes.iter().filter(|remote| remote.name == *entry).map(|it| it.address.clone());
            named.chain(address(entry)).any(|allowed| is_same(&allowed, wanted))
        })
    }

    /// Whether a change to a config can be made unasked: it runs no program, and sends no push to a stranger.
    pub(crate) fn is_harmless_change(&self, config: &Path, old: &str, new: &str) -> bool {
        let at_start =
            self.repository.iter().flat_map(|repository| &repository.configs).find(|(path, _)| path == config);
        let (before, users) = ([at_start.map_or("", |(_, text)| text), old], &self.paths().registries.git_settings);
        let is_trusted = |address: &String| {
            self.was_remote_at_start(address)
                || self.allows_push(address)
                || self.is_granted(&Permission::Fetch { url: address.clone() })
                || http_endpoint(address).is_some_and(|endpoint| self.reaches(&endpoint))
        };
        config::is_harmless_change(old, new) && new_destinations(before, new, users).iter().all(is_trusted)
    }

    /// The repository's own settings as they were at the start.
    pub(crate) fn repository_settings(&self) -> impl Iterator<Item = (String, String)> {
        self.repository
            .iter()
            .filter_map(|repository| repository.configs.first())
            .flat_map(|(_, it)| config::settings(it))
    }

    pub(crate) fn git_setting(&self, key: &str) -> Option<String> {
        let all = self.paths().registries.git_settings.iter().cloned().chain(self.repository_settings());
        all.filter(|(known, _)| known == key).map(|(_, value)| value).last()
    }

    /// A program that runs outside the sandbox with the user's environment. It is not looked for, and does not start,
    /// where the agent can write, and it has no terminal to ask in.
    #[allow(unsafe_code)]
    pub(crate) fn users_program(&self, name: &str) -> tokio::process::Command {
        let (layout, mut command) = (self.layout(), tokio::process::Command::new(name));
        let is_safe = |folder: &PathBuf| {
            !folder.starts_with(&self.project)
                && resolve::real(folder).is_ok_and(|real| !layout.rules.is_writable(&real))
        };
        let search_path = std::env::join_paths(self.config.search_path().filter(is_safe)).unwrap_or_default();
        command.env_clear().envs(&self.config.variables).env("GIT_TERMINAL_PROMPT", "0").current_dir("/");
        command.env("PATH", if search_path.is_empty() { "/usr/bin:/bin".into() } else { search_path });
        command.stdin(Stdio::null()).stdout(Stdio::piped()).kill_on_drop(true);
        // SAFETY: the closure makes one system call, which is async-signal-safe.
        unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        command
    }
}

fn http_endpoint(address: &str) -> Option<Endpoint> {
    Endpoint::of(&Url::parse(address).ok().filter(|url| url.scheme().starts_with("http"))?)
}

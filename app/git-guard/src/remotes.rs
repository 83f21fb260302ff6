//! Reads the remotes in a config, and remembers those that an agent added.

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use pinion_files::{Draft, PRIVATE};
use pinion_sandbox::extension::id_of;
use pinion_toolchains::git_config;
use url::Url;

use crate::config::is_network_url;

type Settings = [(String, String)];

#[derive(Clone, PartialEq)]
pub(crate) struct Remote {
    pub name: String,
    /// The URL as the config has it.
    pub url: String,
    /// The URL as the proxy sees it in a request.
    pub address: String,
}

/// The one form in which the address of a repository is compared, if it is reached over ssh.
pub fn ssh_address(host: &str, port: Option<u16>, path: &str) -> String {
    match port {
        Some(port) => format!("ssh://{host}:{port}/{}", path.trim_start_matches('/')),
        None => format!("{host}:{path}"),
    }
}

pub(crate) fn address(url: &str) -> Option<String> {
    if !url.contains("://") {
        return is_network_url(url).then(|| url.into());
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

/// Whether two addresses name one repository. Forges take a repository's name with and without its ending.
pub(crate) fn is_same(one: &str, other: &str) -> bool {
    one.trim_end_matches(".git") == other.trim_end_matches(".git")
}

/// The remotes in a config, for fetching and for pushing, after the rules that rewrite URLs.
pub(crate) fn remotes(text: &str, users: &Settings) -> Vec<Remote> {
    let own: Vec<_> = git_config::settings(text).collect();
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
pub(crate) fn marker_file(state_dir: &Path, config: &Path, url: &str) -> PathBuf {
    state_dir.join("added-remotes").join(id_of(config, url))
}

/// Keeps a remote that an agent has added from counting as the user's in a later session.
pub(crate) fn record_added(state_dir: Option<&Path>, config: &Path, old: &str, new: &str) -> std::io::Result<()> {
    let (Some(state_dir), known) = (state_dir, remotes(old, &[])) else { return Ok(()) };
    let mut added = remotes(new, &[]).into_iter().filter(|remote| known.iter().all(|it| it.url != remote.url));
    added.try_for_each(|Remote { url, address, .. }| {
        Draft::holding(&marker_file(state_dir, config, &url), PRIVATE, address.as_bytes())?.replace().map(drop)
    })
}

/// Where the user's own `git push` would go under `new`, and would not under any of the configs in `before`.
pub(crate) fn new_destinations(before: [&str; 2], new: &str, users: &Settings) -> Vec<String> {
    let known: Vec<_> = before.iter().flat_map(|text| remotes(text, users)).collect();
    let used = |text: &str| -> Vec<String> {
        let is_choice = |key: &str| key.starts_with("branch.") && key.ends_with("remote");
        let names: Vec<_> =
            git_config::settings(text).filter(|(key, _)| is_choice(key)).map(|(_, name)| name).collect();
        remotes(text, users).into_iter().filter(|remote| names.contains(&remote.name)).map(|it| it.address).collect()
    };
    let is_moved = |remote: &Remote| !known.contains(remote) && known.iter().any(|it| it.name == remote.name);
    let moved = remotes(new, users).into_iter().filter(is_moved).map(|remote| remote.address);
    let used_before: Vec<_> = before.into_iter().flat_map(used).collect();
    moved.chain(used(new).into_iter().filter(|address| !used_before.contains(address))).collect()
}

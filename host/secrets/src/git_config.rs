//! Finds credentials in a repository's config, where a clone with a token or a CI job leaves them.

use crate::classify::{self, Secret};

/// Each with a name for its placeholder.
pub(crate) fn secrets_of(config: &str) -> Vec<(&'static str, Vec<Secret>)> {
    let mut found = Vec::new();
    for line in config.lines() {
        let urls = line.split([' ', '\t', '"']).filter(|word| word.contains("://"));
        for mut secrets in urls.map(|url| classify::secrets_of("url", url, url)) {
            // A gist's address ends in what looks like a key.
            secrets.retain(|secret| secret.part != ".path");
            found.push(("git.url", secrets));
        }
        if let Some((key, header)) = line.split_once('=')
            && key.trim().eq_ignore_ascii_case("extraheader")
            && let Some((name, value)) = header.trim().trim_matches('"').split_once(':')
            && crate::names::is_secret(name)
            && let Some(token) = value.split_whitespace().next_back()
        {
            found.push(("git.extraheader", classify::spellings(name, token)));
        }
    }
    found
}

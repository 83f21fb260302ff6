//! A reference to an artifact in an OCI registry.

use std::fmt;

use pinion_runtime::is_loopback;
use url::Url;

pub(crate) const DOCKER_HUB: &str = "docker.io";
const DOCKER_HUB_API: &str = "registry-1.docker.io";

/// Docker Hub has three host names, and any other registry one.
pub(crate) fn registry_name(host: &str) -> &str {
    if [DOCKER_HUB_API, "index.docker.io"].contains(&host) { DOCKER_HUB } else { host }
}

#[derive(Clone)]
pub(crate) struct Image {
    pub registry: String,
    pub name: String,
    /// A tag or a digest.
    pub reference: String,
    /// The base URL of its API, which ends in `/v2/REPOSITORY/`.
    pub api: Url,
}

impl Image {
    /// Parses what follows `oci://`.
    pub fn parse(text: &str) -> Option<Self> {
        let (registry, rest) = text.split_once('/')?;
        let (tagged, digest) = rest.split_once('@').map_or((rest, None), |(tagged, digest)| (tagged, Some(digest)));
        let (name, tag) = tagged.split_once(':').unwrap_or((tagged, "latest"));
        let is_word = |word: &str| {
            word.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        let is_host =
            !registry.is_empty() && registry.chars().all(|c| c.is_ascii_alphanumeric() || ".-:[]".contains(c));
        if !(is_host && name.split('/').all(is_word) && is_word(tag) && digest.is_none_or(Self::is_digest)) {
            return None;
        }
        let registry = registry.to_lowercase();
        let (host, namespace) = match registry_name(&registry) {
            DOCKER_HUB => (DOCKER_HUB_API, if name.contains('/') { "" } else { "library/" }),
            host => (host, ""),
        };
        let mut api = Url::parse(&format!("https://{host}/v2/{namespace}{name}/")).ok()?;
        if is_loopback(&api) {
            api.set_scheme("http").ok()?;
        }
        Some(Self { registry, name: name.into(), reference: digest.unwrap_or(tag).into(), api })
    }

    /// The name as the registry knows it.
    pub fn repository(&self) -> &str {
        self.api.path()["/v2/".len()..].trim_end_matches('/')
    }

    pub fn is_digest(text: &str) -> bool {
        let is_digit = |c| matches!(c, '0'..='9' | 'a'..='f');
        text.strip_prefix("sha256:").is_some_and(|digits| digits.len() == 64 && digits.chars().all(is_digit))
    }
}

impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let separator = if Self::is_digest(&self.reference) { '@' } else { ':' };
        write!(f, "oci://{}/{}{separator}{}", self.registry, self.name, self.reference)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn docker_hub_has_another_host_and_a_default_namespace() {
        for (reference, api) in [
            ("docker.io/app", "https://registry-1.docker.io/v2/library/app/"),
            ("index.docker.io/me/app", "https://registry-1.docker.io/v2/me/app/"),
            ("a.test/app", "https://a.test/v2/app/"),
        ] {
            assert_eq!(super::Image::parse(reference).unwrap().api.as_str(), api);
        }
    }
}

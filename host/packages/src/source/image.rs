//! A reference to an artifact in an OCI registry.

use pinion_runtime::is_loopback;
use std::fmt;

use url::Url;

use crate::{Error, Result};

#[derive(Clone)]
pub(crate) struct Image {
    pub registry: String,
    pub name: String,
    /// A tag or a digest.
    pub reference: String,
    /// Ends in `/v2/NAME/`.
    pub api: Url,
}

impl Image {
    /// `text` is what follows `oci://`.
    pub fn parse(text: &str) -> Result<Self> {
        let forms = "Write oci://registry/name:tag or oci://registry/name@sha256:DIGEST, with no credentials.";
        Self::try_parse(text).ok_or_else(|| Error::new(format!("That is no OCI reference. {forms}")))
    }

    fn try_parse(text: &str) -> Option<Self> {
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
        let host = if registry == "docker.io" { "registry-1.docker.io" } else { &registry };
        let mut api = Url::parse(&format!("https://{host}/v2/{name}/")).ok()?;
        if is_loopback(&api) {
            api.set_scheme("http").ok()?;
        }
        Some(Self { registry, name: name.into(), reference: digest.unwrap_or(tag).into(), api })
    }

    pub fn is_digest(text: &str) -> bool {
        let is_digit = |c| matches!(c, '0'..='9' | 'a'..='f');
        text.strip_prefix("sha256:").is_some_and(|digits| digits.len() == 64 && digits.chars().all(is_digit))
    }
}

impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mark = if Self::is_digest(&self.reference) { '@' } else { ':' };
        write!(f, "oci://{}/{}{mark}{}", self.registry, self.name, self.reference)
    }
}

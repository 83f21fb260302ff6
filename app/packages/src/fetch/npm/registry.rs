//! Picks a version of a package from its registry, and downloads that.

use std::collections::BTreeMap;

use base64::prelude::*;
use nodejs_semver::{Range, Version};
use serde::Deserialize;
use serde_json::Value;
use sha2::{Digest, Sha512};
use url::Url;

use crate::error::fail;
use crate::fetch::Report;
use crate::fetch::http::{Client, may_lead_to};
use crate::source::is_protected;
use crate::{Error, Places, Result};

const PUBLIC: &str = "https://registry.npmjs.org/";
const MAX_BYTES: u64 = 128 << 20;

/// The user's registries, by their keys in `.npmrc`, such as `registry` or `@scope:registry`.
pub(super) struct Registries(BTreeMap<String, String>);

pub(super) struct Release {
    pub version: String,
    pub archive: Vec<u8>,
}

#[derive(Deserialize)]
struct Listing {
    #[serde(default, rename = "dist-tags")]
    tags: BTreeMap<String, String>,
    #[serde(default)]
    versions: BTreeMap<String, Entry>,
}

#[derive(Deserialize)]
struct Entry {
    dist: Dist,
    #[serde(default)]
    os: Value,
    #[serde(default)]
    cpu: Value,
}

impl Entry {
    /// Whether the version runs on this machine. A registry's short listing has no C library, so the name tells that.
    fn is_for_this_machine(&self, name: &str) -> bool {
        let os = if cfg!(target_os = "macos") { "darwin" } else { "linux" };
        let cpu = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
        let allows = |list: &Value, own: &str| {
            let listed = || list.as_array().into_iter().flatten().filter_map(Value::as_str);
            listed().any(|it| it == own) || listed().all(|it| it.strip_prefix('!').is_some_and(|it| it != own))
        };
        let other_library = if std::path::Path::new("/etc/alpine-release").exists() { "-gnu" } else { "musl" };
        allows(&self.os, os) && allows(&self.cpu, cpu) && !name.contains(other_library)
    }
}

#[derive(Deserialize)]
struct Dist {
    tarball: String,
    integrity: Option<String>,
}

impl Listing {
    /// Picks a version. As npm does, it prefers the version that is tagged `latest`.
    fn pick(&self, wanted: &str) -> Option<&String> {
        self.tags.get(wanted).or_else(|| {
            let range = Range::parse(if wanted.trim().is_empty() { "*" } else { wanted }).ok()?;
            let fitting = |text: &String| Version::parse(text).ok().filter(|version| range.satisfies(version));
            let newest = || self.versions.keys().filter_map(|text| Some((fitting(text)?, text))).max().map(|it| it.1);
            self.tags.get("latest").filter(|latest| fitting(latest).is_some()).or_else(newest)
        })
    }
}

impl Registries {
    pub fn of(places: &Places) -> Self {
        let text = places.npm_config.as_ref().and_then(|file| std::fs::read_to_string(file).ok()).unwrap_or_default();
        // A comment gives a key that begins with `#` or `;`, which no lookup asks for.
        let pairs = text.trim_start_matches('\u{feff}').lines().filter_map(|line| line.split_once('='));
        let pairs = pairs.map(|(key, value)| (key.trim().into(), value.trim().trim_matches('"').into()));
        Self(pairs.chain(places.npm_registry.clone().map(|url| ("registry".into(), url))).collect())
    }

    /// An optional package is refused unless it is made for this machine.
    pub async fn download(&self, name: &str, wanted: &str, is_optional: bool, report: Report<'_>) -> Result<Release> {
        let scoped = name.split_once('/').and_then(|(scope, _)| self.0.get(&format!("{scope}:registry")));
        let base = scoped.or(self.0.get("registry")).map_or(PUBLIC, String::as_str).trim_end_matches('/');
        let label = format!("npm:{name}");
        let Some(url) = Url::parse(&format!("{base}/{}", name.replace('/', "%2f"))).ok().filter(is_protected) else {
            fail!("The registry URL for {label} must start with https://.");
        };
        let client = Client::new(&url, &label)?;
        let request = client.get(url.clone()).header("accept", "application/vnd.npm.install-v1+json, */*;q=0.1");
        let listing = client.body(client.send(request).await?, MAX_BYTES, &drop).await?;
        let listing: Listing = serde_json::from_slice(&listing)
            .map_err(|cause| Error::new(format!("Invalid registry response for {label}: {cause}.")))?;
        let Some((version, entry @ Entry { dist, .. })) =
            listing.pick(wanted).and_then(|it| listing.versions.get_key_value(it))
        else {
            fail!("{label} has no version that matches {wanted}.");
        };
        if is_optional && !entry.is_for_this_machine(name) {
            fail!("{label} does not support this platform.");
        }
        let Some(tarball) = Url::parse(&dist.tarball).ok().filter(|tarball| may_lead_to(&url, tarball)) else {
            fail!("The archive of {label} has a non-HTTPS URL.");
        };
        let archive = client.body(client.send(client.get(tarball)).await?, MAX_BYTES, report).await?;
        let promised = dist.integrity.iter().flat_map(|all| all.split(' ')).find_map(|it| it.strip_prefix("sha512-"));
        if promised.is_some_and(|hash| hash != BASE64_STANDARD.encode(Sha512::digest(&archive))) {
            fail!("The archive of {label} {version} does not match the registry's checksum. Try again.");
        }
        Ok(Release { version: version.clone(), archive })
    }
}

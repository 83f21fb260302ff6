//! Pulls a component from an OCI registry, in the CNCF's layout for Wasm artifacts.
//!
//! An anonymous pull is three requests, which is not worth the size of a registry client.

use pinion_runtime::MAX_PLUGIN_BYTES;
use reqwest::header::{ACCEPT, WWW_AUTHENTICATE};
use reqwest::{Response, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use sha2::{Digest, Sha256};
use url::Url;

use super::Report;
use super::http::{Client, may_lead_to};
use crate::contents::Contents;
use crate::error::fail;
use crate::source::Image;
use crate::{Error, Result};

const MANIFEST_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, \
                              application/vnd.docker.distribution.manifest.v2+json";
const MAX_JSON_BYTES: u64 = 4 << 20;

/// A manifest has layers, and an index has manifests.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Document {
    layers: Vec<Descriptor>,
    manifests: Vec<Descriptor>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Descriptor {
    media_type: String,
    digest: String,
    platform: Value,
}

struct Registry<'a> {
    image: &'a Image,
    client: Client,
    token: Option<String>,
}

pub(super) async fn read(image: &Image, revision: Option<&str>, report: Report<'_>) -> Result<Contents> {
    let label = image.to_string();
    let mut registry = Registry { image, client: Client::new(&image.api, &label)?, token: None };
    let reference = revision.map_or(Ok(&*image.reference), |digest| registry.checked(digest))?;
    let bytes = registry.pull("manifests", reference, MAX_JSON_BYTES, &drop).await?;
    let mut document: Document = registry.parse(&bytes)?;
    let is_for_wasm = |entry: &&Descriptor| entry.platform.is_null() || entry.platform["architecture"] == "wasm";
    if let Some(entry) = document.manifests.iter().find(is_for_wasm) {
        let inner = registry.pull("manifests", registry.checked(&entry.digest)?, MAX_JSON_BYTES, &drop).await?;
        document = registry.parse(&inner)?;
    }
    let is_wasm = |layer: &&Descriptor| layer.media_type == "application/wasm" || layer.media_type.ends_with("+wasm");
    let [layer] = document.layers.iter().filter(is_wasm).collect::<Vec<_>>()[..] else {
        fail!("{label} is no Wasm artifact. Publish the component as its one layer of type application/wasm.");
    };
    let component = registry.pull("blobs", registry.checked(&layer.digest)?, MAX_PLUGIN_BYTES, report).await?;
    let mut contents = Contents::of_one_file(&label, component)?;
    contents.revision = Some(digest_of(&bytes));
    Ok(contents)
}

impl Registry<'_> {
    /// What is asked for by digest has to have that digest.
    async fn pull(&mut self, kind: &str, reference: &str, max_bytes: u64, report: Report<'_>) -> Result<Vec<u8>> {
        let mut url = self.image.api.clone();
        url.set_path(&format!("{}{kind}/{reference}", self.image.api.path()));
        let mut response = self.get(&url).await?;
        if let Some(service) = self.token_service(&response) {
            let answer = self.client.send(self.client.get(service)).await?;
            let answer: Value = self.parse(&self.client.body(answer, MAX_JSON_BYTES, &drop).await?)?;
            self.token = answer["token"].as_str().or(answer["access_token"].as_str()).map(Into::into);
            response = self.get(&url).await?;
        }
        let bytes = self.client.body(response, max_bytes, report).await?;
        if Image::is_digest(reference) && digest_of(&bytes) != reference {
            fail!("What the registry sent for {} does not have the digest {reference}. Tell its owner.", self.image);
        }
        Ok(bytes)
    }

    async fn get(&self, url: &Url) -> Result<Response> {
        let request = self.client.get(url.clone()).header(ACCEPT, MANIFEST_TYPES);
        self.client.send(self.token.iter().fold(request, |request, token| request.bearer_auth(token))).await
    }

    /// Where a refusal says that a token can be had.
    fn token_service(&self, response: &Response) -> Option<Url> {
        let header =
            response.headers().get(WWW_AUTHENTICATE).filter(|_| response.status() == StatusCode::UNAUTHORIZED)?;
        let challenges = http_auth::parse_challenges(header.to_str().ok()?).ok()?;
        let bearer = challenges.iter().find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"))?;
        let parameter = |name: &str| {
            bearer.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.to_unescaped())
        };
        let mut url = Url::parse(&parameter("realm")?).ok().filter(|url| may_lead_to(&self.image.api, url))?;
        let scope = ("scope", format!("repository:{}:pull", self.image.name));
        url.query_pairs_mut()
            .extend_pairs(parameter("service").map(|service| ("service", service)))
            .extend_pairs([scope]);
        Some(url)
    }

    /// Anything else in a digest's place would be pulled unverified.
    fn checked<'d>(&self, digest: &'d str) -> Result<&'d str> {
        if !Image::is_digest(digest) {
            fail!("{} cannot be verified, since a digest of it is not sha256. Publish it again.", self.image);
        }
        Ok(digest)
    }

    fn parse<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T> {
        let foreign =
            |_| Error::new(format!("{} did not answer as an OCI registry does. Check the address.", self.image));
        serde_json::from_slice(bytes).map_err(foreign)
    }
}

fn digest_of(bytes: &[u8]) -> String {
    format!("sha256:{:x}", Sha256::digest(bytes))
}

//! Pulls a component from an OCI registry, in the CNCF's layout for Wasm artifacts.
//!
//! A pull is three requests, which is not worth the size of a registry client.

mod logins;
mod registry;

use pinion_inspection::MAX_PLUGIN_BYTES;
use registry::Registry;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::Context;
use crate::contents::Contents;
use crate::error::fail;
use crate::source::Image;
use crate::{Error, Result};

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
    platform: Option<Platform>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Platform {
    architecture: String,
}

pub(super) async fn read(image: &Image, Context { places, revision, report }: Context<'_>) -> Result<Contents> {
    let label = image.to_string();
    let mut registry = Registry::new(image, &places.registry_logins)?;
    // Anything else in a digest's place would be pulled unverified.
    let checked = |digest: &str| match Image::is_digest(digest) {
        true => Ok(digest.to_owned()),
        false => fail!("Cannot verify {label}: one of its digests is not sha256. Publish it again."),
    };
    let parse = |bytes: &[u8]| serde_json::from_slice::<Document>(bytes).map_err(|_| not_a_registry(image));
    let reference = revision.map_or(Ok(image.reference.clone()), checked)?;
    let bytes = registry.pull("manifests", &reference, MAX_JSON_BYTES, &drop).await?;
    let mut document = parse(&bytes)?;
    let is_for_wasm = |entry: &&Descriptor| entry.platform.as_ref().is_none_or(|it| it.architecture == "wasm");
    if let Some(entry) = document.manifests.iter().find(is_for_wasm) {
        document = parse(&registry.pull("manifests", &checked(&entry.digest)?, MAX_JSON_BYTES, &drop).await?)?;
    }
    let is_wasm = |layer: &&Descriptor| layer.media_type == "application/wasm" || layer.media_type.ends_with("+wasm");
    let [layer] = document.layers.iter().filter(is_wasm).collect::<Vec<_>>()[..] else {
        fail!("{label} is not a Wasm artifact. Publish the component as a single layer of type application/wasm.");
    };
    let component = registry.pull("blobs", &checked(&layer.digest)?, MAX_PLUGIN_BYTES, report).await?;
    let mut contents = Contents::of_one_file(&label, component)?;
    contents.revision = Some(digest_of(&bytes));
    Ok(contents)
}

fn not_a_registry(image: &Image) -> Error {
    Error::new(format!("{image} did not return a valid OCI registry response. Check the reference."))
}

fn digest_of(bytes: &[u8]) -> String {
    format!("sha256:{:x}", Sha256::digest(bytes))
}

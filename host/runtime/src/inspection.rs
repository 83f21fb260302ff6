//! What a file says about itself as a plugin, without compiling or running it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::{Manifest, sections};

const CONTRACT_PACKAGE: &str = "pinion:plugin/";
const CONTRACT_VERSION: &str = "1.0.0";
/// Three times a plugin that holds all of Python.
pub const MAX_PLUGIN_BYTES: u64 = 64 << 20;

/// Why a file is no usable plugin.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{origin} cannot be loaded as a plugin: {reason}.")]
pub struct LoadError {
    /// The file.
    pub origin: String,
    /// The end of the sentence.
    pub reason: String,
}

/// A component's manifest and the interfaces that it names.
#[derive(Clone, Debug)]
pub struct Inspection {
    /// The manifest.
    pub manifest: Manifest,
    /// The same, as the file holds it.
    pub manifest_text: String,
    /// What it imports. That grants it nothing.
    pub imports: Vec<String>,
    /// What it exports.
    pub exports: Vec<String>,
}

impl Inspection {
    /// `origin` names the file in errors.
    pub fn of(origin: &str, bytes: &[u8]) -> Result<Self, LoadError> {
        inspect(bytes).map_err(|reason| LoadError { origin: origin.into(), reason })
    }
}

fn inspect(bytes: &[u8]) -> Result<Inspection, String> {
    check_size(bytes.len() as u64)?;
    let sections = sections::read(bytes)?;
    let manifest = Manifest::parse(sections.manifest)?;
    let in_contract = |name: &&'_ str| {
        name.strip_prefix(CONTRACT_PACKAGE)?
            .split_once('@')
            .map(|(name, version)| (name.to_owned(), version.to_owned()))
    };
    let mut versions =
        sections.exports.iter().chain(&sections.imports).filter_map(in_contract).map(|(_, version)| version);
    if let Some(version) = versions.find(|version| version != CONTRACT_VERSION) {
        return Err(format!("it was built for contract {version}, and this pinion has {CONTRACT_VERSION}; rebuild it"));
    }
    if let Some(import) = sections
        .imports
        .iter()
        .find(|name| name.contains(':') && !name.starts_with("wasi:") && in_contract(name).is_none())
    {
        return Err(format!("it imports {import}, which pinion does not provide"));
    }
    let exported: Vec<_> = sections.exports.iter().filter_map(in_contract).map(|(name, _)| name).collect();
    if let Some(kind) = manifest.kinds().into_iter().find(|kind| !exported.iter().any(|name| name == kind)) {
        return Err(format!("its manifest needs {CONTRACT_PACKAGE}{kind}, which it does not export"));
    }
    let owned = |names: Vec<&str>| names.into_iter().map(Into::into).collect();
    let manifest_text = String::from_utf8_lossy(sections.manifest).into();
    Ok(Inspection { manifest, manifest_text, imports: owned(sections.imports), exports: owned(sections.exports) })
}

fn check_size(bytes: u64) -> Result<(), String> {
    if bytes > MAX_PLUGIN_BYTES {
        Err(format!("it is over the limit of {} MiB", MAX_PLUGIN_BYTES >> 20))
    } else {
        Ok(())
    }
}

/// Reads a plugin's file, unless it is too large or no regular file.
pub fn read_plugin(path: &Path) -> Result<Vec<u8>, LoadError> {
    let read = || {
        let found = path.metadata().map_err(|cause| cause.to_string())?;
        if !found.is_file() {
            return Err("it is not a file; name the plugin's .wasm file".into());
        }
        check_size(found.len())?;
        let mut bytes = Vec::with_capacity(found.len() as usize);
        File::open(path)
            .and_then(|file| file.take(MAX_PLUGIN_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|cause| cause.to_string())?;
        Ok(bytes)
    };
    read().map_err(|reason| LoadError { origin: path.display().to_string(), reason })
}

/// What pins a plugin: `blake3:` and the hash of its file.
pub fn content_hash(bytes: &[u8]) -> String {
    format!("blake3:{}", blake3::hash(bytes))
}

//! What a file says about itself as a plugin, without compiling or running it.

mod risks;
mod sections;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use pinion_runtime::Manifest;
pub use risks::risks;

const CONTRACT_PACKAGE: &str = "pinion:plugin/";
const CONTRACT_VERSIONS: [&str; 2] = ["1.0.0", "1.1.0"];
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
    /// The manifest as the file holds it.
    pub manifest_text: String,
    /// The interfaces that the component imports. That grants it nothing.
    pub imports: Vec<String>,
    /// The interfaces that the component exports.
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
    let interfaces = sections.exports.iter().chain(&sections.imports).filter_map(|name| in_contract(name));
    if let Some(version) = interfaces.map(|(_, version)| version).find(|version| !CONTRACT_VERSIONS.contains(version)) {
        let known = CONTRACT_VERSIONS.join(" and ");
        return Err(format!("it was built for contract {version}, and this pinion has {known}; rebuild it"));
    }
    let is_foreign = |name: &&&str| name.contains(':') && !name.starts_with("wasi:") && in_contract(name).is_none();
    if let Some(import) = sections.imports.iter().find(is_foreign) {
        return Err(format!("it imports {import}, which pinion does not provide"));
    }
    let is_exported = |kind| sections.exports.iter().filter_map(|name| in_contract(name)).any(|(name, _)| name == kind);
    if let Some(kind) = manifest.kinds().into_iter().find(|kind| !is_exported(*kind)) {
        return Err(format!("its manifest needs {CONTRACT_PACKAGE}{kind}, which it does not export"));
    }
    let owned = |names: Vec<&str>| names.into_iter().map(Into::into).collect();
    let manifest_text = String::from_utf8_lossy(sections.manifest).into();
    Ok(Inspection { manifest, manifest_text, imports: owned(sections.imports), exports: owned(sections.exports) })
}

/// Splits an interface of the contract into its name and its version.
fn in_contract(interface: &str) -> Option<(&str, &str)> {
    interface.strip_prefix(CONTRACT_PACKAGE)?.split_once('@')
}

fn check_size(bytes: u64) -> Result<(), String> {
    if bytes > MAX_PLUGIN_BYTES {
        return Err(format!("it is over the limit of {} MiB", MAX_PLUGIN_BYTES >> 20));
    }
    Ok(())
}

/// Reads a plugin's file, unless it is too large or no regular file.
pub fn read_plugin(path: &Path) -> Result<Vec<u8>, LoadError> {
    let read = || {
        let found = path.metadata().map_err(|cause| cause.to_string())?;
        if !found.is_file() {
            return Err("it is not a file; specify the plugin's .wasm file".into());
        }
        check_size(found.len())?;
        let mut bytes = Vec::with_capacity(found.len() as usize);
        let read = File::open(path).and_then(|file| file.take(MAX_PLUGIN_BYTES + 1).read_to_end(&mut bytes));
        read.map(|_| bytes).map_err(|cause| cause.to_string())
    };
    read().map_err(|reason| LoadError { origin: path.display().to_string(), reason })
}

/// What pins a plugin: `blake3:` and the hash of its file.
pub fn content_hash(bytes: &[u8]) -> String {
    format!("blake3:{}", blake3::hash(bytes))
}

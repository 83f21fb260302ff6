//! One plugin: its bytes, its manifest and, after its first use, its compiled code.

use std::borrow::Cow;
use std::sync::Arc;

use tokio::sync::OnceCell;
use wasmtime::component::InstancePre;

use crate::instance::Instance;
use crate::{Manifest, Runtime, sections};

const CONTRACT_PACKAGE: &str = "pinion:plugin/";
const CONTRACT_VERSION: &str = "1.0.0";

/// Why a file is no usable plugin.
#[derive(Debug, thiserror::Error)]
#[error("{origin} cannot be loaded as a plugin: {reason}.")]
pub struct LoadError {
    origin: String,
    reason: String,
}

/// A component and its manifest.
pub struct Plugin {
    manifest: Manifest,
    bytes: Cow<'static, [u8]>,
    runtime: Arc<Runtime>,
    linked: OnceCell<Result<InstancePre<Instance>, String>>,
}

impl Plugin {
    /// Reads the manifest, and compiles nothing. `origin` names the file in errors.
    pub fn new(
        runtime: &Arc<Runtime>,
        origin: &str,
        bytes: impl Into<Cow<'static, [u8]>>,
    ) -> Result<Arc<Self>, LoadError> {
        let bytes = bytes.into();
        let manifest = describe(&bytes).map_err(|reason| LoadError { origin: origin.into(), reason })?;
        Ok(Arc::new(Self { manifest, bytes, runtime: runtime.clone(), linked: OnceCell::new() }))
    }

    /// What the plugin says about itself.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Whether it has been called, and so compiled or loaded from the cache.
    pub fn is_compiled(&self) -> bool {
        self.linked.initialized()
    }

    pub(crate) fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    pub(crate) async fn linked(self: &Arc<Self>) -> wasmtime::Result<InstancePre<Instance>> {
        let link = async || {
            let plugin = self.clone();
            let linked = tokio::task::spawn_blocking(move || plugin.runtime.link(&plugin.bytes)).await;
            linked.map_err(|panic| panic.to_string())?.map_err(|cause| format!("it cannot be loaded: {cause:#}"))
        };
        self.linked.get_or_init(link).await.clone().map_err(wasmtime::Error::msg)
    }
}

fn describe(bytes: &[u8]) -> Result<Manifest, String> {
    let sections = sections::read(bytes)?;
    let manifest = Manifest::parse(sections.manifest)?;
    let exports = sections.exports.iter().filter_map(|name| name.strip_prefix(CONTRACT_PACKAGE)?.split_once('@'));
    let major = |version: &str| version.split('.').next().map(str::to_owned);
    if let Some((_, version)) = exports.clone().find(|(_, version)| major(version) != major(CONTRACT_VERSION)) {
        return Err(format!("it was built for contract {version}, and this pinion has {CONTRACT_VERSION}; rebuild it"));
    }
    let lists = [
        ("tool", "tools", manifest.tools.len()),
        ("provider", "providers", manifest.providers.len()),
        ("compaction", "strategies", manifest.strategies.len()),
    ];
    for (interface, list, count) in lists {
        if count > 0 && !exports.clone().any(|(name, _)| name == interface) {
            return Err(format!("its manifest lists {list}, but it does not export {CONTRACT_PACKAGE}{interface}"));
        }
    }
    Ok(manifest)
}

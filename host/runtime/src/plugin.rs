//! One plugin: its code, its manifest, its grants and, after its first use, its compiled code.

use std::borrow::Cow;
use std::sync::Arc;

use tokio::sync::OnceCell;
use wasmtime::component::InstancePre;

use crate::instance::Instance;
use crate::{Capabilities, Capability, Inspection, LoadError, Manifest, Right, Runtime};

/// Gives a plugin's bytes when it is first used, or the end of a sentence on why not.
pub type Fetch = Box<dyn Fn() -> Result<Cow<'static, [u8]>, String> + Send + Sync>;

/// A component, with what it asks for and what it may do.
pub struct Plugin {
    manifest: Manifest,
    asked: Capabilities,
    granted: Capabilities,
    /// Names its storage. Two plugins with one name and two origins must not share that.
    identity: String,
    fetch: Fetch,
    runtime: Arc<Runtime>,
    linked: OnceCell<Result<InstancePre<Instance>, String>>,
}

impl Plugin {
    /// A plugin that is granted all that it asks for. Nothing is compiled. `origin` names the file in errors.
    pub fn new(
        runtime: &Arc<Runtime>,
        origin: &str,
        bytes: impl Into<Cow<'static, [u8]>>,
    ) -> Result<Arc<Self>, LoadError> {
        let bytes = bytes.into();
        let manifest = Inspection::of(origin, &bytes)?.manifest;
        let granted = manifest.asked();
        Ok(Self::granted_only(runtime, origin, manifest, granted, Box::new(move || Ok(bytes.clone()))))
    }

    /// A plugin that may do only what `granted` covers. `fetch` has to give the bytes that hold `manifest`.
    /// Its storage belongs to its name and its `origin`.
    pub fn granted_only(
        runtime: &Arc<Runtime>,
        origin: &str,
        manifest: Manifest,
        granted: Capabilities,
        fetch: Fetch,
    ) -> Arc<Self> {
        let identity = format!("{}-{}", manifest.name, &blake3::hash(origin.as_bytes()).to_hex()[..16]);
        Arc::new(Self {
            asked: manifest.asked(),
            manifest,
            granted,
            identity,
            fetch,
            runtime: runtime.clone(),
            linked: OnceCell::new(),
        })
    }

    /// What the plugin says about itself.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// What it asks for.
    pub fn asked(&self) -> &Capabilities {
        &self.asked
    }

    /// What the user allows it.
    pub fn granted(&self) -> &Capabilities {
        &self.granted
    }

    /// Whether it both asks for this and is allowed it.
    pub fn may(&self, right: Right, value: &str) -> bool {
        let wanted = Capability::new(right, value);
        self.asked.covers(&wanted) && self.granted.covers(&wanted)
    }

    /// Whether it may send requests to the origin of `url`.
    pub fn may_reach(&self, url: &str) -> bool {
        let reaches = |held: &Capabilities, url: &_| {
            held.values(Right::Http).any(|origin| crate::grants::is_origin_of(origin, url))
        };
        reqwest::Url::parse(url).is_ok_and(|url| reaches(&self.asked, &url) && reaches(&self.granted, &url))
    }

    /// Whether it has been called, and so compiled or loaded from the cache.
    pub fn is_compiled(&self) -> bool {
        self.linked.initialized()
    }

    /// Compiles and links it now, so that a bad one is found before it takes another's place.
    pub async fn prepare(self: &Arc<Self>) -> Result<(), String> {
        self.linked().await.map(drop).map_err(|cause| cause.to_string())
    }

    pub(crate) fn identity(&self) -> &str {
        &self.identity
    }

    pub(crate) fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    pub(crate) async fn linked(self: &Arc<Self>) -> wasmtime::Result<InstancePre<Instance>> {
        let link = async || {
            let plugin = self.clone();
            let link = move || {
                plugin.runtime.link(&(plugin.fetch)()?).map_err(|cause| format!("it cannot be loaded: {cause:#}"))
            };
            tokio::task::spawn_blocking(link).await.map_err(|panic| panic.to_string())?
        };
        self.linked.get_or_init(link).await.clone().map_err(wasmtime::Error::msg)
    }
}

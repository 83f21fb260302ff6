//! One plugin: its code, its manifest, its grants and, after its first use, its compiled code.

use std::borrow::Cow;
use std::sync::Arc;

use tokio::sync::OnceCell;
use wasmtime::component::InstancePre;

use crate::cache::{Form, Source};
use crate::engine::Linked;
use crate::instance::Instance;
use crate::{Capabilities, Capability, Inspection, LoadError, Manifest, Right, Runtime, Script, ScriptPlaces};

/// Gives a plugin's bytes when it is first used, or the end of a sentence on why not.
pub type Fetch = Box<dyn Fn() -> Result<Cow<'static, [u8]>, String> + Send + Sync>;

type FetchSource = Box<dyn Fn() -> Result<Source, String> + Send + Sync>;

/// A component, with what it asks for and what it may do.
pub struct Plugin {
    manifest: Manifest,
    asked: Capabilities,
    granted: Capabilities,
    /// Names its storage. Two plugins with one name and two origins must not share that.
    identity: String,
    code: Arc<Code>,
    script: Option<Script>,
    /// It is a part of the program.
    pub(crate) is_embedded: bool,
}

/// A script shares that of the plugin which runs it.
struct Code {
    fetch: FetchSource,
    runtime: Arc<Runtime>,
    linked: OnceCell<Result<(blake3::Hash, Arc<Linked>), String>>,
}

fn identity(name: &str, origin: &str) -> String {
    format!("{name}-{}", &blake3::hash(origin.as_bytes()).to_hex()[..16])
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
        let source = move || fetch().map(|bytes| Source { hash: blake3::hash(&bytes), bytes, form: Form::Component });
        Self::from_source(runtime, origin, granted, manifest, Box::new(source))
    }

    pub(crate) fn from_source(
        runtime: &Arc<Runtime>,
        origin: &str,
        granted: Capabilities,
        manifest: Manifest,
        fetch: FetchSource,
    ) -> Arc<Self> {
        let identity = identity(&manifest.name, origin);
        let code = Arc::new(Code { fetch, runtime: runtime.clone(), linked: OnceCell::new() });
        Arc::new(Self { asked: manifest.asked(), manifest, granted, identity, code, script: None, is_embedded: false })
    }

    /// The plugin that a source file becomes when this one runs it. An error is the end of a sentence.
    pub fn running(
        &self,
        name: &str,
        origin: &str,
        places: ScriptPlaces,
        translators: Vec<Arc<Self>>,
        granted: Capabilities,
    ) -> Result<Arc<Self>, String> {
        let manifest = serde_json::json!({"name": name, "version": "", "service": true});
        let (manifest, identity) = (Manifest::parse(manifest.to_string().as_bytes())?, identity(name, origin));
        let script = Some(Script::new(places, translators, &identity));
        let asked = Capabilities::for_any_script();
        Ok(Arc::new(Self { manifest, asked, granted, identity, code: self.code.clone(), script, is_embedded: false }))
    }

    /// Set if it is a source file that another plugin runs.
    pub fn script(&self) -> Option<&Script> {
        self.script.as_ref()
    }

    /// Whether both have the same component.
    pub fn shares_code_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.code, &other.code)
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

    /// That, and what the user has allowed a script when it asked.
    pub fn held(&self) -> Capabilities {
        let answered = self.script.iter().flat_map(|script| script.consent.granted().0);
        self.granted.0.iter().cloned().chain(answered).collect()
    }

    /// What it has asked for and may not do in full.
    pub fn withheld(&self) -> Capabilities {
        self.script.as_ref().map_or_else(|| self.asked.beyond(&self.granted), |script| script.consent.refused())
    }

    /// Whether it holds a right of this kind for a value that `covers` accepts.
    pub(crate) fn holds(&self, right: Right, covers: impl Fn(&str) -> bool) -> bool {
        self.granted.values(right).any(&covers)
            || self.script.as_ref().is_some_and(|script| script.consent.granted().values(right).any(covers))
    }

    /// Whether it both asks for this and is allowed it.
    pub fn may(&self, right: Right, value: &str) -> bool {
        let wanted = Capability::new(right, value);
        self.asked.covers(&wanted) && self.holds(right, |held| Capability::new(right, held).covers(&wanted))
    }

    /// Whether it may send requests to the origin of `url`.
    pub fn may_reach(&self, url: &str) -> bool {
        let reaches = |held: &Capabilities, url: &_| {
            held.values(Right::Http).any(|origin| crate::grants::is_origin_of(origin, url))
        };
        url::Url::parse(url).is_ok_and(|url| reaches(&self.asked, &url) && reaches(&self.held(), &url))
    }

    /// Whether it has been called, and so compiled or loaded from the cache.
    pub fn is_compiled(&self) -> bool {
        self.code.linked.initialized()
    }

    /// Compiles and links it now, so that a bad one is found before it takes another's place.
    pub async fn prepare(self: &Arc<Self>) -> Result<(), String> {
        self.linked().await.map(drop).map_err(|cause| cause.to_string())
    }

    pub(crate) fn identity(&self) -> &str {
        &self.identity
    }

    pub(crate) fn runtime(&self) -> &Runtime {
        &self.code.runtime
    }

    /// Known once it runs.
    pub(crate) fn code_hash(&self) -> Option<blake3::Hash> {
        Some(self.code.linked.get()?.as_ref().ok()?.0)
    }

    pub(crate) async fn linked(self: &Arc<Self>) -> wasmtime::Result<InstancePre<Instance>> {
        let link = async || {
            let code = self.code.clone();
            let link = move || (code.fetch)().map(|source| (source.hash, code.runtime.link(&source)));
            tokio::task::spawn_blocking(link).await.map_err(|panic| panic.to_string())?
        };
        let linked = self.code.linked.get_or_init(link).await.clone();
        linked.and_then(|(_, linked)| linked.wait().clone()).map_err(wasmtime::Error::msg)
    }
}

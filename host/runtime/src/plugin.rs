//! One plugin: its code, its manifest, its grants and, after its first use, its compiled code.

use std::borrow::Cow;
use std::sync::Arc;

use tokio::sync::OnceCell;
use wasmtime::component::InstancePre;

use crate::cache::{Form, Source};
use crate::capability::is_origin_of;
use crate::engine::{DefineImports, Linked};
use crate::{Capabilities, Capability, Manifest, Right, Runtime, Script, ScriptPlaces};

/// Gives a plugin's bytes when it is first used, or the end of a sentence on why not.
pub type Fetch = Box<dyn Fn() -> Result<Cow<'static, [u8]>, String> + Send + Sync>;

type FetchSource = Box<dyn Fn() -> Result<Source, String> + Send + Sync>;

/// A component, with what it asks for and what it may do.
pub struct Plugin {
    manifest: Manifest,
    asked: Capabilities,
    granted: Capabilities,
    /// The name of the plugin's storage. Two plugins with one name and two origins must not share that.
    pub(crate) identity: String,
    pub(crate) code: Arc<Code>,
    script: Option<Script>,
    /// The plugins that translate a script's modules.
    pub(crate) translators: Vec<Arc<Plugin>>,
    /// It is a part of the program.
    pub(crate) is_embedded: bool,
    pub(crate) prefixes: crate::prefix::Prefixes,
}

/// A plugin's component. A script shares that of the plugin which runs it.
pub(crate) struct Code {
    fetch: FetchSource,
    pub runtime: Arc<Runtime>,
    linked: OnceCell<Result<(blake3::Hash, Arc<Linked>), String>>,
}

impl Code {
    pub fn new(runtime: &Arc<Runtime>, fetch: FetchSource) -> Arc<Self> {
        Arc::new(Self { fetch, runtime: runtime.clone(), linked: OnceCell::new() })
    }
}

impl Plugin {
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
        Arc::new(Self::new(Code::new(runtime, Box::new(source)), origin, granted, manifest))
    }

    pub(crate) fn new(code: Arc<Code>, origin: &str, granted: Capabilities, manifest: Manifest) -> Self {
        let identity = format!("{}-{}", manifest.name, &blake3::hash(origin.as_bytes()).to_hex()[..16]);
        let (asked, translators) = (manifest.asked(), Vec::new());
        Self {
            manifest,
            asked,
            granted,
            identity,
            code,
            script: None,
            translators,
            is_embedded: false,
            prefixes: Default::default(),
        }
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
        let plugin = Self::new(self.code.clone(), origin, granted, Manifest::parse(manifest.to_string().as_bytes())?);
        let script = Some(Script::new(places, &plugin.identity));
        Ok(Arc::new(Self { asked: Capabilities::for_any_script(), script, translators, ..plugin }))
    }

    /// The source file, if this is one that another plugin runs.
    pub fn script(&self) -> Option<&Script> {
        self.script.as_ref()
    }

    /// Whether both plugins have the same component.
    pub fn shares_code_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.code, &other.code)
    }

    /// What the plugin says about itself.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// What the plugin asks for.
    pub fn asked(&self) -> &Capabilities {
        &self.asked
    }

    /// What the user allows it.
    pub fn granted(&self) -> &Capabilities {
        &self.granted
    }

    /// All that the plugin is granted, with what the user has allowed a script when it asked.
    pub fn held(&self) -> Capabilities {
        let answered = self.script.iter().flat_map(|script| script.consent.granted().0);
        self.granted.0.iter().cloned().chain(answered).collect()
    }

    /// What the plugin has asked for and may not do in full.
    pub fn withheld(&self) -> Capabilities {
        self.script.as_ref().map_or_else(|| self.asked.beyond(&self.granted), |script| script.consent.refused())
    }

    /// Whether the plugin holds a right of this kind for a value that `covers` accepts.
    pub(crate) fn holds(&self, right: Right, covers: impl Fn(&str) -> bool) -> bool {
        let Some(script) = &self.script else { return self.granted.values(right).any(covers) };
        // A script's right to write includes reading.
        let (answered, kinds) =
            (script.consent.granted(), [right, if right == Right::Read { Right::Write } else { right }]);
        kinds.into_iter().any(|kind| self.granted.values(kind).chain(answered.values(kind)).any(&covers))
    }

    /// Whether the plugin both asks for this and is allowed it.
    pub fn may(&self, right: Right, value: &str) -> bool {
        let wanted = Capability::new(right, value);
        self.asked.covers(&wanted) && self.holds(right, |held| Capability::new(right, held).covers(&wanted))
    }

    /// Whether the plugin may send requests to the origin of `url`.
    pub fn may_reach(&self, url: &str) -> bool {
        let reaches = |held: &Capabilities, url: &_| held.values(Right::Http).any(|origin| is_origin_of(origin, url));
        url::Url::parse(url).is_ok_and(|url| reaches(&self.asked, &url) && reaches(&self.held(), &url))
    }

    /// Whether the plugin has been called, and so compiled or loaded from the cache.
    pub fn is_compiled(&self) -> bool {
        self.code.linked.initialized()
    }

    pub(crate) fn name(&self) -> &str {
        &self.manifest.name
    }

    /// The hash of the component, which is known once the plugin runs.
    pub(crate) fn code_hash(&self) -> Option<blake3::Hash> {
        Some(self.code.linked.get()?.as_ref().ok()?.0)
    }

    pub(crate) async fn linked<T: 'static>(&self, define: DefineImports<T>) -> wasmtime::Result<InstancePre<T>> {
        let link = async || {
            let code = self.code.clone();
            let link = move || (code.fetch)().map(|source| (source.hash, code.runtime.link(&source, define)));
            tokio::task::spawn_blocking(link).await.map_err(|panic| panic.to_string())?
        };
        let linked = self.code.linked.get_or_init(link).await.clone();
        let (_, linked) = linked.map_err(wasmtime::Error::msg)?;
        let linked = linked.wait().as_ref().map_err(|reason| wasmtime::Error::msg(reason.clone()))?;
        Ok(linked.downcast_ref::<InstancePre<T>>().expect("all instances have one type of state").clone())
    }
}

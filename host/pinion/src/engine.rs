//! What many sessions can share.

use std::path::PathBuf;
use std::sync::Arc;

use pinion_runtime::{HttpClient, Plugin, Runtime};
use pinion_trace::Tracer;

use crate::Options;
use crate::shared::Watching;

/// Compiled plugins, connections to providers, and the exporter of traces. Give a clone to each session as [`Options::engine`].
///
/// It holds nothing of any session: no key, setting, file or message.
#[derive(Clone)]
pub struct Engine {
    pub(crate) runtime: Arc<Runtime>,
    pub(crate) builtins: Arc<[Arc<Plugin>]>,
    pub(crate) http: Arc<HttpClient>,
    pub(crate) tracer: Tracer,
    pub(crate) watching: Arc<Watching>,
    /// Code is run from there, so every session's sandbox protects it.
    pub(crate) cache_dir: Option<PathBuf>,
}

impl Engine {
    /// An engine that keeps compiled code where `options` would. It can run 4,096 calls into plugins at once.
    pub fn new(options: &Options) -> Self {
        Self::on(options, Runtime::for_many)
    }

    /// An engine with room for one session, with its lanes and its children. It starts sooner.
    pub fn for_one(options: &Options) -> Self {
        Self::on(options, Runtime::new)
    }

    /// The one that `options` name, or else one for a single session.
    pub(crate) fn of(options: &Options) -> Self {
        options.engine.clone().unwrap_or_else(|| Self::for_one(options))
    }

    fn on(options: &Options, runtime: fn(Option<PathBuf>) -> Arc<Runtime>) -> Self {
        let cache_dir = options.cache_dir();
        let runtime = runtime(cache_dir.as_ref().map(|dir| dir.join("components")));
        let (builtins, http) = (crate::plugins::builtins(&runtime).into(), HttpClient::new(None).into());
        Self { runtime, builtins, http, tracer: crate::otlp::tracer(options), watching: Arc::default(), cache_dir }
    }
}

//! One instance of a plugin, which lives for one call, or for one run of a service.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use futures::future::BoxFuture;
use pinion_agent::ModelAccess;
use pinion_sandbox::Lease;
use pinion_trace::{Span, SpanKind};
use wasmtime::component::{HasSelf, InstancePre, Linker, Resource, ResourceTable, ResourceTableError};
use wasmtime::{Store, Trap, bail};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use crate::bindings::Imports;
use crate::bindings::additions::{
    browsing, control, crew, editor, inference, isolation, options, prefix, redirects, rights, scratch, tree,
};
use crate::http::Stall;
use crate::limits::{Dialogs, MAX_HANDLES, MAX_SERVICE_HANDLES, MemoryCap, Meter};
use crate::prefix::Prefix;
use crate::seen_files::CallFiles;
use crate::service::Inbox;
use crate::{Environment, Nesting, Plugin, Runtime};

/// A plugin in one session: all that an import needs to decide and to act.
#[derive(Clone)]
pub(crate) struct Caller {
    pub plugin: Arc<Plugin>,
    pub environment: Arc<Environment>,
    /// The model that stands in for the session's, in a call that books its own cost.
    pub model: Option<Arc<dyn ModelAccess>>,
    /// The id of the tool call that is running.
    pub call_id: Option<String>,
    /// Nobody sees it run or can stop it, so it may not wait for ever.
    pub is_hook: bool,
    /// The requests to the plugin, if it runs as a service.
    pub inbox: Option<Arc<Inbox>>,
    /// What the model is to be told along with the result of the call.
    pub notes: Arc<Mutex<Vec<String>>>,
    /// Takes the name of the job that the user has made of this call's command.
    pub moved: Arc<tokio::sync::SetOnce<String>>,
    /// The files of the call, if its tool handles files for the model.
    pub files: Option<Arc<CallFiles>>,
    /// The stall timer, which runs while the plugin streams a model's reply.
    pub stall: Option<Stall>,
    /// The start of the conversation, while the plugin answers a request.
    pub prefix: Option<Arc<Mutex<Prefix>>>,
}

impl Caller {
    pub fn new(plugin: &Arc<Plugin>, environment: &Arc<Environment>) -> Self {
        let (plugin, environment) = (plugin.clone(), environment.clone());
        Self {
            plugin,
            environment,
            model: None,
            call_id: None,
            is_hook: false,
            inbox: None,
            notes: Arc::default(),
            moved: Arc::default(),
            files: None,
            stall: None,
            prefix: None,
        }
    }

    fn max_handles(&self) -> usize {
        if self.inbox.is_some() { MAX_SERVICE_HANDLES } else { MAX_HANDLES }
    }

    /// Gives `work` a span of its own.
    pub async fn traced<T>(&self, work: impl Future<Output = Result<T, String>>) -> Result<T, String> {
        let manifest = self.plugin.manifest();
        let mut span = Span::child(SpanKind::PluginCall, &manifest.name);
        span.set(|| {
            [("pinion.plugin.name", (*manifest.name).into()), ("pinion.plugin.version", (*manifest.version).into())]
        });
        span.around(Box::pin(work)).await.inspect_err(|reason| span.fail("plugin_error", reason))
    }

    /// Runs `call` on a fresh store, within the limits. An error is a sentence that names the plugin.
    pub fn call<'a, T: Send + 'a>(
        &'a self,
        call: impl FnOnce(&mut Store<Instance>, InstancePre<Instance>) -> BoxFuture<'_, wasmtime::Result<T>> + Send + 'a,
    ) -> BoxFuture<'a, Result<T, String>> {
        let run = async move {
            let failed = |reason: String| format!("The plugin {} failed: {reason}.", self.plugin.name());
            let linked = self.plugin.linked(define_imports).await.map_err(|cause| failed(cause.to_string()))?;
            let started = self.plugin.code.runtime.started();
            let mut store = Store::new(&started.engine, Instance::new(self.clone()));
            store.limiter(|instance| &mut instance.memory);
            store.set_epoch_deadline(1);
            store.epoch_deadline_callback(|_| {
                Ok(wasmtime::UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
            });
            let meter = store.data().meter.clone();
            let (limits, dialogs) = (self.environment.limits, store.data().dialogs.clone());
            let outcome = tokio::select! {
                biased;
                outcome = started.ticker.while_polled(meter.limit(limits, call(&mut store, linked))) => outcome,
                overdue = dialogs.overdue(limits), if self.is_hook && self.inbox.is_none() => Err(overdue),
            };
            outcome.map_err(|cause| {
                failed(match (cause.downcast_ref::<Trap>(), store.data_mut().request.last_error.take()) {
                    (Some(_), Some(logged)) => logged,
                    _ => cause.root_cause().to_string(),
                })
            })
        };
        // Without the box, rustc proves wasmtime's types to be `Send` again for every caller, in seconds each.
        Box::pin(self.traced(run))
    }
}

/// The host's side of an instance.
pub(crate) struct Instance {
    pub caller: Caller,
    table: ResourceTable,
    pub request: RequestState,
    pub displays_since: Instant,
    pub nesting: Nesting,
    pub dialogs: Dialogs,
    pub meter: Meter,
    memory: MemoryCap,
    wasi: Option<WasiCtx>,
}

/// What lasts for one call. For a service, it starts over with each request.
#[derive(Default)]
pub(crate) struct RequestState {
    /// What the plugin last logged as an error, which explains a trap that follows.
    pub last_error: Option<String>,
    pub notices: usize,
    pub questions: usize,
    pub displays: usize,
    pub bytes_appended: usize,
    /// What the user has allowed for this call alone.
    pub leases: Vec<Lease>,
}

impl Instance {
    fn new(caller: Caller) -> Self {
        let mut table = ResourceTable::new();
        table.set_max_capacity(caller.max_handles());
        let memory = MemoryCap { megabytes: caller.environment.limits.memory_mb, used: 0 };
        let dialogs = caller.inbox.as_ref().map(|inbox| inbox.dialogs.clone()).unwrap_or_default();
        let (request, meter, nesting) = (RequestState::default(), Meter::default(), Nesting::current());
        Self { caller, table, request, displays_since: Instant::now(), nesting, dialogs, meter, memory, wasi: None }
    }

    /// Gives the guest a handle to `value`.
    pub fn hold<H: Handle>(&mut self, value: H::Value) -> wasmtime::Result<Resource<H>> {
        match self.table.push(value) {
            Err(ResourceTableError::Full) => {
                bail!("it held more than {} files, commands or responses open", self.caller.max_handles())
            }
            pushed => Ok(Resource::new_own(pushed?.rep())),
        }
    }

    pub fn value<H: Handle>(&self, handle: &Resource<H>) -> wasmtime::Result<&H::Value> {
        Ok(self.table.get(&Resource::new_borrow(handle.rep()))?)
    }

    pub fn remove<H: Handle>(&mut self, handle: Resource<H>) -> wasmtime::Result<H::Value> {
        Ok(self.table.delete(Resource::new_own(handle.rep()))?)
    }
}

/// A resource type of the contract. The module of its import says what the host keeps for each handle.
pub(crate) trait Handle: 'static {
    type Value: Send + 'static;
}

fn define_imports(linker: &mut Linker<Instance>, with_wasi: bool) {
    Imports::add_to_linker::<_, HasSelf<_>>(linker, |instance| instance)
        .and_then(|()| editor::add_to_linker::<_, HasSelf<_>>(linker, |instance| instance))
        .and_then(|()| options::add_to_linker::<_, HasSelf<_>>(linker, |instance| instance))
        .and_then(|()| scratch::add_to_linker::<_, HasSelf<_>>(linker, |instance| instance))
        .and_then(|()| control::add_to_linker::<_, HasSelf<_>>(linker, |instance| instance))
        .and_then(|()| crew::add_to_linker::<_, HasSelf<_>>(linker, |instance| instance))
        .and_then(|()| browsing::add_to_linker::<_, HasSelf<_>>(linker, |instance| instance))
        .and_then(|()| redirects::add_to_linker::<_, HasSelf<_>>(linker, |instance| instance))
        .and_then(|()| inference::add_to_linker::<_, HasSelf<_>>(linker, |instance| instance))
        .and_then(|()| isolation::add_to_linker::<_, HasSelf<_>>(linker, |instance| instance))
        .and_then(|()| prefix::add_to_linker::<_, HasSelf<_>>(linker, |instance| instance))
        .and_then(|()| tree::add_to_linker::<_, HasSelf<_>>(linker, |instance| instance))
        .and_then(|()| rights::add_to_linker::<_, HasSelf<_>>(linker, |instance| instance))
        .expect("each name is defined once");
    if with_wasi {
        wasmtime_wasi::p2::add_to_linker_async(linker).expect("WASI's names are its own");
    }
}

impl Runtime {
    /// Gets ready for the first call on another thread, while the caller reads its settings.
    pub fn warmed_up(self: Arc<Self>) -> Arc<Self> {
        let runtime = self.clone();
        _ = std::thread::Builder::new().spawn(move || _ = runtime.started().linker(define_imports, false));
        self
    }
}

impl Plugin {
    /// Compiles and links the plugin now, so that a bad one is found before it replaces another.
    pub async fn prepare(self: &Arc<Self>) -> Result<(), String> {
        self.linked(define_imports).await.map(drop).map_err(|cause| cause.to_string())
    }
}

impl WasiView for Instance {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        // The default has no folders and no environment. Sockets are shut off as a whole.
        let empty = || WasiCtx::builder().allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false).build();
        WasiCtxView { ctx: self.wasi.get_or_insert_with(empty), table: &mut self.table }
    }
}

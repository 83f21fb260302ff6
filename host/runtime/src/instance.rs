//! One instance of a plugin, which lives for one call, or for one run of a service.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use futures::future::BoxFuture;
use pinion_agent::ModelAccess;
use pinion_sandbox::Lease;
use pinion_trace::{Span, SpanKind};
use wasmtime::component::{InstancePre, Resource, ResourceTable, ResourceTableError};
use wasmtime::{Store, Trap, bail};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use crate::grants::Grants;
use crate::imports::http::Stall;
use crate::limits::{Dialogs, MAX_HANDLES, MAX_SERVICE_HANDLES, MemoryCap, Meter};
use crate::seen_files::CallFiles;
use crate::service::Desk;
use crate::{Environment, Nesting, Plugin};

/// A plugin in one session: all that an import needs to decide and to act.
#[derive(Clone)]
pub(crate) struct Caller {
    pub plugin: Arc<Plugin>,
    pub environment: Arc<Environment>,
    /// Stands in for the session's model, in a call that books its own cost.
    pub model: Option<Arc<dyn ModelAccess>>,
    /// The id of the tool call that is running.
    pub call_id: Option<String>,
    /// Nobody sees it run or can stop it, so it may not wait for ever.
    pub is_hook: bool,
    /// Set if it runs as a service.
    pub desk: Option<Arc<Desk>>,
    /// What the model is to be told along with the result of the call.
    pub notes: Arc<Mutex<Vec<String>>>,
    /// Set in the call of a tool that handles files for the model.
    pub files: Option<Arc<CallFiles>>,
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
            desk: None,
            notes: Arc::default(),
            files: None,
        }
    }

    fn max_handles(&self) -> usize {
        if self.desk.is_some() { MAX_SERVICE_HANDLES } else { MAX_HANDLES }
    }

    pub fn grants(&self) -> Grants<'_> {
        Grants { plugin: &self.plugin, environment: &self.environment }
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
        // Boxed, or rustc proves wasmtime's types to be `Send` again for every caller, which takes seconds each.
        Box::pin(self.traced(self.call_within_limits(call)))
    }

    async fn call_within_limits<T>(
        &self,
        call: impl FnOnce(&mut Store<Instance>, InstancePre<Instance>) -> BoxFuture<'_, wasmtime::Result<T>>,
    ) -> Result<T, String> {
        let failed = |reason: String| format!("The plugin {} failed: {reason}.", self.plugin.manifest().name);
        let linked = self.plugin.linked().await.map_err(|cause| failed(cause.to_string()))?;
        let started = self.plugin.runtime().started();
        let _ticking = self.desk.is_none().then(|| started.ticker.run());
        let mut store = Store::new(&started.engine, Instance::new(self.clone()));
        store.limiter(|instance| &mut instance.memory);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|_| {
            Ok(wasmtime::UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });
        let meter = store.data().meter.clone();
        let (limits, dialogs) = (self.environment.limits, store.data().dialogs.clone());
        let running = meter.limit(limits, call(&mut store, linked));
        let outcome = match self.desk {
            Some(_) => started.ticker.while_polled(running).await,
            None => tokio::select! {
                biased;
                outcome = running => outcome,
                overdue = dialogs.overdue(limits), if self.is_hook => Err(overdue),
            },
        };
        outcome.map_err(|cause| {
            failed(match (cause.downcast_ref::<Trap>(), store.data_mut().last_error.take()) {
                (Some(_), Some(logged)) => logged,
                _ => cause.root_cause().to_string(),
            })
        })
    }
}

/// The host's side of an instance.
pub(crate) struct Instance {
    pub caller: Caller,
    pub table: ResourceTable,
    /// What the plugin last logged as an error, which explains a trap that follows.
    pub last_error: Option<String>,
    pub notices_sent: usize,
    pub questions_asked: usize,
    pub displays_shown: usize,
    pub displays_since: Instant,
    pub bytes_appended: usize,
    pub nesting: Nesting,
    pub dialogs: Dialogs,
    pub meter: Meter,
    /// Set while it streams a model's reply.
    pub stall: Option<Stall>,
    /// What the user has allowed for this call alone.
    pub leases: Vec<Lease>,
    memory: MemoryCap,
    wasi: Option<WasiCtx>,
}

impl Instance {
    fn new(caller: Caller) -> Self {
        let mut table = ResourceTable::new();
        table.set_max_capacity(caller.max_handles());
        let memory = MemoryCap::new(caller.environment.limits);
        let dialogs = caller.desk.as_ref().map(|desk| desk.dialogs.clone()).unwrap_or_default();
        Self {
            caller,
            table,
            last_error: None,
            notices_sent: 0,
            questions_asked: 0,
            displays_shown: 0,
            displays_since: Instant::now(),
            bytes_appended: 0,
            nesting: Nesting::current(),
            dialogs,
            meter: Meter::default(),
            stall: None,
            leases: Vec::new(),
            memory,
            wasi: None,
        }
    }

    /// A service's allowances begin again with each piece of mail.
    pub fn renew(&mut self, nesting: Nesting) {
        (self.notices_sent, self.questions_asked, self.displays_shown, self.bytes_appended) = (0, 0, 0, 0);
        (self.last_error, self.nesting) = (None, nesting);
        self.leases.clear();
    }

    /// Gives the guest a handle to `value`.
    pub fn hold<T: Send + 'static>(&mut self, value: T) -> wasmtime::Result<Resource<T>> {
        match self.table.push(value) {
            Err(ResourceTableError::Full) => {
                bail!("it held more than {} files, commands or responses open", self.caller.max_handles())
            }
            pushed => Ok(pushed?),
        }
    }

    pub fn release<T: 'static>(&mut self, handle: Resource<T>) -> wasmtime::Result<()> {
        self.table.delete(handle)?;
        Ok(())
    }
}

impl WasiView for Instance {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        // The default has no folders and no environment. Sockets are shut off as a whole.
        let empty = || WasiCtx::builder().allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false).build();
        WasiCtxView { ctx: self.wasi.get_or_insert_with(empty), table: &mut self.table }
    }
}

//! Runs a plugin's `service` export, and sends it requests.

use std::sync::Arc;

use pinion_types::ToolOutput;

use super::output;
use crate::bindings::service::ServicePluginPre;
use crate::instance::Caller;
use crate::service::{Inbox, Request, Runner};
use crate::{Environment, Limits, Notice, Plugin, Right, Services};

/// How long a script has to get ready, unless it is asking the user.
const LOAD_TIMEOUT_MS: u64 = 30_000;

impl Services {
    /// Runs the services among `plugins`, and retires any other. One with no endpoint to open waits for a request.
    pub fn reconcile<'a>(&self, plugins: impl Iterator<Item = &'a Arc<Plugin>>, environment: &Arc<Environment>) {
        let wanted: Vec<_> = plugins.filter(|plugin| plugin.manifest().service).collect();
        self.run_only(&wanted, runner(environment.clone()), |plugin| has_work(plugin, environment));
    }
}

fn has_work(plugin: &Plugin, environment: &Environment) -> bool {
    let Some(list) = &plugin.manifest().endpoints else { return plugin.manifest().runs.is_empty() };
    let listing =
        environment.endpoints.as_ref().filter(|_| plugin.may(Right::Endpoints, list)).map(|all| all.listing(list));
    listing.is_some_and(|listing| {
        !listing.problems.is_empty() || listing.endpoints.iter().any(|endpoint| endpoint.is_enabled)
    })
}

fn runner(environment: Arc<Environment>) -> Runner {
    Box::new(move |plugin, inbox| {
        let caller = Caller { inbox: Some(inbox.clone()), ..Caller::new(plugin, &environment) };
        Box::pin(async move {
            let outcome = serve(&caller, &inbox).await;
            outcome.inspect_err(|reason| (caller.environment.notices)(Notice::Warning(reason.clone())))
        })
    })
}

async fn serve(caller: &Caller, inbox: &Inbox) -> Result<(), String> {
    _ = caller.plugin.prepare().await;
    inbox.change(|status| status.is_linked = true);
    let done = call_export!(caller, ServicePluginPre.pinion_plugin_service.call_run());
    let (name, limits) = (caller.plugin.name(), Limits { hook_ms: LOAD_TIMEOUT_MS, ..Limits::default() });
    let stalled = async {
        tokio::select! {
            () = inbox.ready() => std::future::pending().await,
            _ = inbox.dialogs.overdue(limits) => format!("{name} did not load in {} s.", LOAD_TIMEOUT_MS / 1000),
        }
    };
    tokio::select! {
        done = done => done?.map_err(|reason| format!("{name}: {}", output::reason(reason))),
        reason = stalled, if caller.plugin.script().is_some() => Err(reason),
    }
}

impl Caller {
    /// Starts the service if it is not running. An error is a sentence that names the plugin.
    pub(crate) async fn ask_service(&self, request: Request) -> Result<ToolOutput, String> {
        let plugin = self.plugin.name();
        let services = self.environment.services.upgrade();
        let services = services.ok_or_else(|| format!("The plugin {plugin} is a service, which needs a session."))?;
        let (dialogs, answer) = services.with_running(&self.plugin, &runner(self.environment.clone()), |run| {
            (run.dialogs.clone(), run.ask(request))
        });
        drop(services);
        self.traced(async {
            tokio::select! {
                biased;
                answer = answer => answer,
                reason = dialogs.overdue(self.environment.limits), if self.is_hook => {
                    Err(format!("The plugin {plugin} failed: {reason}."))
                }
            }
        })
        .await
    }
}

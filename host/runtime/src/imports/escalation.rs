//! Asks the user for what the sandbox forbids. With nobody to ask, the answer is no.

use std::path::Path;

use pinion_sandbox::extension::Endpoint;
use pinion_sandbox::{Denial, HostPattern, Lease, Mode, Network, Permission, SandboxRequest};
use wasmtime::component::Accessor;

use super::fs::blocking;
use super::process::{granted, launch};
use super::{Answer, Host, caller, error, invalid, wait_for_user};
use crate::Right;
use crate::backend::{Access, Permissions, Process};
use crate::bindings::wit::process::{Command, Opening};
use crate::bindings::wit::types::{Error, ErrorKind};
use crate::instance::Caller;

const FIXED: &str = "The sandbox of this session cannot be widened.";
const NO_USER: &str = "Cannot widen the sandbox: there is no user to approve it.";

fn denied(reason: &str) -> Error {
    error(ErrorKind::Denied, format!("{reason} Nothing was done. Do without it, or tell the user what you need."))
}

async fn ask<T>(store: &Accessor<T, Host>, of: &dyn Permissions, permission: Permission) -> Result<Lease, Error> {
    let caller = caller(store);
    caller.environment.ui.as_ref().ok_or_else(|| denied(NO_USER))?;
    caller.environment.unconfined.as_ref().ok_or_else(|| denied(FIXED))?;
    let (plugin, tool_call_id) = (caller.plugin.name().to_owned(), caller.call_id.clone());
    let request =
        SandboxRequest { plugin, tool_call_id: tool_call_id.filter(|id| !id.is_empty()), running: None, permission };
    wait_for_user(store, of.request(request)).await.map_err(|denial| match denial {
        Denial::NoUser => denied(NO_USER),
        Denial::Refused => denied("The user declined."),
        Denial::TooLong => invalid("The request is too long to show to the user. Make it shorter."),
    })
}

/// What is allowed once lasts as long as the instance, which for a service is until its next task.
async fn ask_for_call<T>(store: &Accessor<T, Host>, of: &dyn Permissions, permission: Permission) -> Result<(), Error> {
    let lease = ask(store, of, permission).await?;
    store.with(|mut access| access.get().request.leases.push(lease));
    Ok(())
}

/// Asks for a path that a file tool was refused. Returns false if there is nothing to ask for, or nobody to ask.
pub(super) async fn open_path<T>(store: &Accessor<T, Host>, path: &str, access: Access) -> Result<bool, Error> {
    let caller = caller(store);
    // A service looks for files unseen, and has a dialog of its own for its rights.
    let can_ask =
        caller.inbox.is_none() && caller.environment.unconfined.is_some() && caller.environment.policy.can_ask();
    let Some(needed) = caller.lacks(path, access).filter(|_| can_ask) else { return Ok(false) };
    // An edit reads first, and would otherwise ask twice.
    let needed = caller.lacks(path, Access::Write).unwrap_or(needed);
    ask_for_call(store, &*caller.environment.permissions, needed).await.map(|()| true)
}

impl Caller {
    /// The permission that keeps this plugin from a path, if nothing else does.
    fn lacks(&self, path: &str, access: Access) -> Option<Permission> {
        let permission = self.environment.permissions.lacking(&self.environment.anchored(path), access)?;
        let right = if access == Access::Read { Right::Read } else { Right::Write };
        let (Permission::Read { path } | Permission::Write { path }) = &permission else { return None };
        self.holds_path(right, Path::new(path)).then_some(permission)
    }
}

pub(super) async fn open<T>(store: &Accessor<T, Host>, opening: Opening) -> Answer<()> {
    let caller = caller(store);
    caller.require_program("*", true)?;
    let (policy, permissions) = (&caller.environment.policy, &*caller.environment.permissions);
    match opening {
        Opening::Write(path) if policy.mode() != Mode::Off => {
            let find =
                move |it: &Caller, _: &_| Ok(it.environment.permissions.to_write(&it.environment.anchored(&path)));
            let permission = blocking(store, find).await?;
            let permission = permission.map_err(|refusal| error(ErrorKind::Denied, refusal.to_string()))?;
            ask_for_call(store, permissions, permission.clone()).await?;
            permissions.make_granted_folder(&permission);
            Ok(())
        }
        Opening::Host(host) if policy.network() != Network::On => {
            let host: HostPattern = host.parse().map_err(|cause| invalid(format!("{cause}.")))?;
            Ok(ask_for_call(store, permissions, Permission::Host { host: host.to_string() }).await?)
        }
        _ => Ok(()),
    }
}

/// Asks for a URL's host unless commands may reach it. Returns whether its name may lead to this machine.
pub(super) async fn open_url<T>(store: &Accessor<T, Host>, url: &url::Url) -> Result<bool, Error> {
    let (caller, host) = (caller(store), url.host_str().unwrap_or_default());
    let (policy, network) = (&caller.environment.policy, caller.environment.policy.network());
    let endpoint = Endpoint::of(url).ok_or_else(|| invalid(format!("{host:?} is not a valid host.")))?;
    if !policy.reaches(&endpoint) {
        if !policy.can_ask() || !network.is_within_limit(&endpoint) {
            let remedy = "To allow it, the user can add it to `sandbox.network` in settings.json.";
            return Err(caller.refuse(format!("The sandbox does not allow {endpoint}. {remedy}")));
        }
        caller.require(Right::Http, "*", "ask for a host")?;
        // The request goes out from this machine, wherever the commands run.
        ask_for_call(store, &**policy, Permission::Host { host: endpoint.to_string() }).await?;
    }
    caller.require_origin(url).map(|()| network == Network::On || network.names(host))
}

pub(super) async fn run_unconfined<T>(store: &Accessor<T, Host>, command: Command) -> Answer<Process> {
    let caller = caller(store);
    let (environment, command) = (&caller.environment, granted(store, command).await?);
    if environment.policy.mode() == Mode::Off {
        return launch(caller.backend(), command).await;
    }
    caller.require_program("*", true)?;
    let permission = Permission::Unconfined {
        command: [&command.program].into_iter().chain(&command.args).cloned().collect(),
        env: command.env.clone(),
        cwd: command.cwd.as_deref().unwrap_or(environment.workspace()).to_string_lossy().into(),
        has_input: command.pipe_stdin,
    };
    ask(store, &*environment.permissions, permission).await?;
    launch(environment.unconfined.as_deref().ok_or_else(|| denied(FIXED))?, command).await
}

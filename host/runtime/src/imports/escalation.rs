//! Asks the user to let a command out of the sandbox, or to widen that. With nobody to ask, the answer is no.

use pinion_sandbox::{HostPattern, Mode, Network};
use wasmtime::component::Accessor;

use super::process::{granted, launch};
use super::{Host, caller, error, invalid, wait};
use crate::backend::Process;
use crate::bindings::wit::process::{Command, Opening};
use crate::bindings::wit::types::{Error, ErrorKind};
use crate::{SandboxRequest, Wish};

/// Nobody can judge more than this at a glance.
const MAX_REQUEST_BYTES: usize = 4000;
const FIXED: &str = "The sandbox of this session cannot be widened.";
const NO_USER: &str = "The sandbox stays as it is, because there is no user to ask.";

fn denied(reason: &str) -> Error {
    error(ErrorKind::Denied, format!("{reason} Nothing was run. Do without it, or tell the user what you need."))
}

async fn consent<T>(store: &Accessor<T, Host>, wish: Wish) -> Result<(), Error> {
    let (caller, dialogs) = (caller(store), store.with(|mut access| access.get().dialogs.clone()));
    caller.grants().process("*", true)?;
    let ui = caller.environment.ui.as_ref().ok_or_else(|| denied(NO_USER))?;
    caller.environment.unconfined.as_ref().ok_or_else(|| denied(FIXED))?;
    let tool_call_id = caller.call_id.clone().filter(|id| !id.is_empty());
    let request = SandboxRequest { plugin: caller.plugin.manifest().name.clone(), tool_call_id, wish };
    if request.subject().len() > MAX_REQUEST_BYTES {
        return Err(invalid(format!(
            "The request is too long to show to the user. Keep it under {MAX_REQUEST_BYTES} bytes."
        )));
    }
    wait(store, dialogs.during(ui.consent(&request))).await.then_some(()).ok_or_else(|| denied("The user said no."))
}

pub(super) async fn open<T>(store: &Accessor<T, Host>, opening: Opening) -> Result<(), Error> {
    let environment = caller(store).environment;
    let policy = &environment.policy;
    match opening {
        Opening::Write(path) if policy.mode() != Mode::Off => {
            let real = policy
                .openable(&environment.anchored(&path))
                .map_err(|refusal| error(ErrorKind::Denied, refusal.to_string()))?;
            consent(store, Wish::Write { path: real.to_string_lossy().into() }).await?;
            policy.allow_write(real);
        }
        Opening::Host(host) if policy.network() != Network::On => {
            let host: HostPattern = host.parse().map_err(|cause| invalid(format!("{cause}.")))?;
            consent(store, Wish::Host { host: host.to_string() }).await?;
            policy.allow_host(host);
        }
        _ => {}
    }
    Ok(())
}

pub(super) async fn run_unconfined<T>(store: &Accessor<T, Host>, command: Command) -> Result<Process, Error> {
    let caller = caller(store);
    let (environment, command) = (&caller.environment, granted(store, command).await?);
    if environment.policy.mode() == Mode::Off {
        return launch(caller.backend(), command).await;
    }
    let wish = Wish::Unconfined {
        command: [&command.program].into_iter().chain(&command.args).cloned().collect(),
        env: command.env.clone(),
        cwd: command.cwd.as_deref().unwrap_or(environment.workspace()).to_string_lossy().into(),
        has_input: command.pipe_stdin,
    };
    consent(store, wish).await?;
    launch(environment.unconfined.as_deref().ok_or_else(|| denied(FIXED))?, command).await
}

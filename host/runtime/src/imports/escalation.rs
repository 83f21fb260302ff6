//! Asks the user to let a command out of the sandbox, or to widen that. With nobody to ask, the answer is no.

use pinion_sandbox::{Child, HostPattern, Mode, Network};
use wasmtime::component::Accessor;

use super::process::{granted, launch};
use super::{Host, caller, error, invalid, wait};
use crate::access::{Dialog, Form, HOST_NAME};
use crate::bindings::wit::process::{Command, Opening};
use crate::bindings::wit::types::{Error, ErrorKind};

/// Nobody can judge more than this at a glance.
const MAX_REQUEST_BYTES: usize = 4000;
const NO_USER: &str = "The sandbox stays as it is, because there is no user to ask.";

fn denied(reason: &str) -> Error {
    error(ErrorKind::Denied, format!("{reason} Nothing was run. Do without it, or tell the user what you need."))
}

/// `what` holds only quoted text, so that nothing in it can hide or move another part.
async fn consent<T>(store: &Accessor<T, Host>, title: &str, what: String) -> Result<(), Error> {
    let (caller, dialogs) = (caller(store), store.with(|mut access| access.get().dialogs.clone()));
    caller.grants().process("*", true)?;
    let ui = caller.environment.ui.as_ref().ok_or_else(|| denied(NO_USER))?;
    if what.len() > MAX_REQUEST_BYTES {
        return Err(invalid(format!(
            "The request is too long to show to the user. Keep it under {MAX_REQUEST_BYTES} bytes."
        )));
    }
    let form = Form::Confirm(format!("{what}\n\nAsked through the plugin {}.", caller.plugin.manifest().name));
    match wait(store, dialogs.during(ui.ask(HOST_NAME, Dialog { title: title.into(), form, timeout_ms: None }))).await {
        Some(answer) if answer == "yes" => Ok(()),
        _ => Err(denied("The user said no.")),
    }
}

pub(super) async fn open<T>(store: &Accessor<T, Host>, opening: Opening) -> Result<(), Error> {
    let policy = caller(store).environment.policy.clone();
    match opening {
        Opening::Write(path) if policy.mode() != Mode::Off => {
            let real = policy.openable(&path).map_err(|refusal| error(ErrorKind::Denied, refusal.to_string()))?;
            consent(store, "Let the agent write here for the rest of the session?", format!("{real:?}")).await?;
            policy.allow_write(real);
        }
        Opening::Host(host) if policy.network() != Network::On => {
            let host: HostPattern = host.parse().map_err(|cause| invalid(format!("{cause}.")))?;
            consent(store, "Let the agent reach this host for the rest of the session?", host.to_string()).await?;
            policy.allow_host(host);
        }
        _ => {}
    }
    Ok(())
}

pub(super) async fn run_unconfined<T>(store: &Accessor<T, Host>, command: Command) -> Result<Child, Error> {
    let caller = caller(store);
    let (environment, command) = (&caller.environment, granted(&caller, command)?);
    if environment.policy.mode() == Mode::Off {
        return launch(&environment.launcher, command).await;
    }
    let launcher = environment.unconfined.as_ref().ok_or_else(|| denied(NO_USER))?;
    let variables = command.env.iter().map(|(name, value)| format!("{name:?}={value:?}"));
    let words: Vec<_> =
        variables.chain([&command.program].into_iter().chain(&command.args).map(|word| format!("{word:?}"))).collect();
    let folder = command.cwd.as_deref().unwrap_or(environment.policy.workspace());
    let input = if command.pipe_stdin { ", with input that is not shown here" } else { "" };
    consent(
        store,
        "Run this once outside the sandbox, with all of your rights?",
        format!("{}\nin {folder:?}{input}", words.join(" ")),
    )
    .await?;
    launch(launcher, command).await
}

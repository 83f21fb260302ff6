//! The host's side of the imports in `wit/`, one module for each capability.

mod asking;
mod basics;
pub mod children;
mod content;
mod endpoints;
mod escalation;
pub mod fs;
pub mod http;
mod inbox;
pub mod jobs;
mod masking;
mod model;
mod offers;
mod pipe;
pub mod process;
mod script;
mod session;
mod sinks;
mod state;
mod tools;
pub mod ui;

use std::sync::{Arc, Weak};

use wasmtime::component::{Accessor, HasSelf, Resource};

use crate::SessionAccess;
use crate::bindings::wit::types::{Error, ErrorKind};
use crate::bindings::wit::{messages, types};
use crate::instance::{Caller, Instance};

type Host = HasSelf<Instance>;

/// The outer error is a trap. The inner one goes to the guest.
type Answer<T> = wasmtime::Result<Result<T, Error>>;

impl types::Host for Instance {}
impl messages::Host for Instance {}

pub fn error(kind: ErrorKind, message: impl Into<String>) -> Error {
    Error { kind, message: message.into() }
}

fn invalid(message: impl Into<String>) -> Error {
    error(ErrorKind::Invalid, message)
}

impl Caller {
    fn session(&self) -> Result<Arc<dyn SessionAccess>, Error> {
        let session = self.environment.session.as_ref().and_then(Weak::upgrade);
        session
            .ok_or_else(|| error(ErrorKind::NotFound, "There is no session here. Load the plugin with -e to try this."))
    }
}

fn caller<T>(store: &Accessor<T, Host>) -> Caller {
    store.with(|mut access| access.get().caller.clone())
}

/// A copy of what `handle` stands for, since no borrow of the store can be held across a wait.
fn shared<T, R: Clone + 'static>(store: &Accessor<T, Host>, handle: &Resource<R>) -> wasmtime::Result<R> {
    store.with(|mut access| Ok(access.get().table.get(handle)?.clone()))
}

/// Gives the guest a handle to what was opened, or the error.
fn hold<T, R: Send + 'static>(store: &Accessor<T, Host>, opened: Result<R, Error>) -> Answer<Resource<R>> {
    match opened {
        Ok(value) => store.with(|mut access| access.get().hold(value)).map(Ok),
        Err(error) => Ok(Err(error)),
    }
}

/// Waits for something outside the plugin, which is not the plugin's computing.
async fn wait<T, R>(store: &Accessor<T, Host>, outside: impl Future<Output = R>) -> R {
    store.with(|mut access| access.get().meter.clone()).wait(outside).await
}

/// Runs `work` as a task of its own, which ends if this is dropped. wasmtime lets no task enter a second store.
fn apart<R: Send + 'static>(work: impl Future<Output = R> + Send + 'static) -> tokio_util::task::AbortOnDropHandle<R> {
    tokio_util::task::AbortOnDropHandle::new(tokio::spawn(pinion_trace::carried(work)))
}

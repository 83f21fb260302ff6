//! The host's side of the imports in `wit/`, one module for each capability.

/// Says what the host keeps for each handle to a resource of the contract.
macro_rules! handle {
    ($resource:ty => $value:ty) => {
        impl $crate::instance::Handle for $resource {
            type Value = $value;
        }
    };
}

/// Defines the destructor of a resource that needs no more than its value dropped.
macro_rules! destructor {
    ($resource:ty) => {
        fn drop(&mut self, handle: wasmtime::component::Resource<$resource>) -> wasmtime::Result<()> {
            self.remove(handle).map(drop)
        }
    };
}

mod basics;
mod content;
mod control;
mod crew;
mod editor;
mod endpoints;
mod escalation;
mod fs;
mod http;
mod inference;
mod isolation;
mod jobs;
mod masking;
mod model;
mod process;
mod registration;
mod requests;
mod rights;
mod script;
mod session;
mod state;
mod streaming;
mod tools;
mod ui;

use std::sync::{Arc, Weak};

use tokio_util::task::AbortOnDropHandle;
use wasmtime::component::{Accessor, HasSelf, Resource};

use crate::bindings::wit::types::{Error, ErrorKind};
use crate::bindings::wit::{messages, types};
use crate::bindings::{ImportError, error, invalid};
use crate::instance::{Caller, Handle, Instance};
use crate::{Nesting, SessionAccess};

type Host = HasSelf<Instance>;

type Answer<T> = Result<T, ImportError>;

impl types::Host for Instance {
    fn convert_error(&mut self, error: ImportError) -> wasmtime::Result<Error> {
        match error {
            ImportError::Guest(error) => Ok(error),
            ImportError::Trap(trap) => Err(trap),
        }
    }
}

impl messages::Host for Instance {}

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

fn nesting<T>(store: &Accessor<T, Host>) -> Nesting {
    store.with(|mut access| access.get().nesting.clone())
}

/// Copies what `handle` stands for, since no borrow of the store can be held across a wait.
fn shared<T, H: Handle<Value: Clone>>(store: &Accessor<T, Host>, handle: &Resource<H>) -> wasmtime::Result<H::Value> {
    store.with(|mut access| Ok(access.get().value(handle)?.clone()))
}

/// Gives the guest a handle to `value`.
fn hold<T, H: Handle>(store: &Accessor<T, Host>, value: H::Value) -> Answer<Resource<H>> {
    Ok(store.with(|mut access| access.get().hold(value))?)
}

/// Waits for something outside the plugin, which is not the plugin's computing.
async fn wait<T, R>(store: &Accessor<T, Host>, outside: impl Future<Output = R>) -> R {
    store.with(|mut access| access.get().meter.clone()).wait(outside).await
}

/// Waits for a dialog, whose time counts neither as computing nor against a hook's limit.
async fn wait_for_user<T, R>(store: &Accessor<T, Host>, dialog: impl Future<Output = R>) -> R {
    wait(store, store.with(|mut access| access.get().dialogs.clone()).during(dialog)).await
}

/// Runs `work` as a task of its own, which ends if this is dropped. wasmtime lets no task enter a second store.
fn in_own_task<R: Send + 'static>(
    work: impl Future<Output = R> + Send + 'static,
) -> impl Future<Output = wasmtime::Result<R>> {
    let task = AbortOnDropHandle::new(tokio::spawn(pinion_trace::carried(work)));
    async { Ok(task.await?) }
}

/// Parses JSON that a plugin wants saved.
fn storable(json: &str) -> Result<serde_json::Value, Error> {
    pinion_types::parse_storable(json).map_err(|cause| invalid(format!("Invalid JSON: {cause}.")))
}

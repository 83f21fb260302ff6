//! The `inbox` import.

use pinion_types::ToolOutput;
use wasmtime::component::{Accessor, Resource};

use super::{Host, caller, shared, wait};
use crate::Nesting;
use crate::bindings::wit::inbox::{self, Mail, TaskRequest};
use crate::bindings::wit::types;
use crate::exports::output;
use crate::instance::Instance;
use crate::service::{Letter, Responder};

impl inbox::Host for Instance {}

impl<T> inbox::HostWithStore<T> for Host {
    async fn next(store: &Accessor<T, Self>) -> wasmtime::Result<Option<Mail>> {
        let Some(desk) = caller(store).desk else { return Ok(None) };
        let Some(letter) = wait(store, desk.next()).await else { return Ok(None) };
        store.with(|mut access| {
            let instance = access.get();
            let Letter::Request { name, task, ids, responder, nesting } = letter else {
                instance.renew(Nesting::default());
                return Ok(Some(Mail::Reloaded));
            };
            instance.renew(nesting);
            let (id, parent, responder) = (ids.id, ids.parent, instance.hold(responder)?);
            Ok(Some(Mail::Request(TaskRequest { name, task, id, parent, extra: None, responder })))
        })
    }
}

impl inbox::HostResponder for Instance {
    fn update(&mut self, handle: Resource<Responder>, partial: types::ToolOutput) -> wasmtime::Result<()> {
        self.table.get(&handle)?.progress.update(output::checked(partial));
        Ok(())
    }

    fn finish(&mut self, handle: Resource<Responder>, result: types::ToolOutput) -> wasmtime::Result<()> {
        _ = self.table.get(&handle)?.result.try_send(output::checked(result));
        Ok(())
    }

    fn drop(&mut self, handle: Resource<Responder>) -> wasmtime::Result<()> {
        let unanswered = format!("The plugin {} gave no answer.", self.caller.plugin.manifest().name);
        _ = self.table.delete(handle)?.result.try_send(ToolOutput::error(unanswered));
        Ok(())
    }
}

impl<T> inbox::HostResponderWithStore<T> for Host {
    async fn cancelled(store: &Accessor<T, Self>, handle: Resource<Responder>) -> wasmtime::Result<()> {
        shared(store, &handle)?.result.closed().await;
        Ok(())
    }
}

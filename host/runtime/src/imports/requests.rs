//! The `inbox` import.

use pinion_agent::Progress;
use pinion_types::ToolOutput;
use tokio::sync::mpsc;
use wasmtime::component::{Accessor, Resource};

use super::{Host, caller, shared, wait};
use crate::Nesting;
use crate::bindings::wit::inbox::{self, Mail, Task, TaskRequest};
use crate::bindings::wit::types;
use crate::exports::output;
use crate::instance::Instance;
use crate::service::{InboxItem, Request};

/// Where the answer to a request goes.
#[derive(Clone)]
pub(crate) struct Responder {
    progress: Progress,
    updates: Option<mpsc::UnboundedSender<ToolOutput>>,
    result: mpsc::Sender<ToolOutput>,
}

handle!(inbox::Responder => Responder);

impl inbox::Host for Instance {}

impl<T> inbox::HostWithStore<T> for Host {
    async fn next(store: &Accessor<T, Self>) -> wasmtime::Result<Option<Mail>> {
        let Some(inbox) = caller(store).inbox else { return Ok(None) };
        let Some(item) = wait(store, inbox.next()).await else { return Ok(None) };
        store.with(|mut access| {
            let instance = access.get();
            instance.request = Default::default();
            let InboxItem::Request { request, result, nesting } = item else {
                instance.nesting = Nesting::default();
                return Ok(Some(Mail::Reloaded));
            };
            instance.nesting = nesting;
            let Request { name, task, id, parent, progress, updates } = request;
            if !matches!(task, Task::Event(_)) {
                instance.caller.plugin.script().iter().for_each(|script| script.consent.postpone(false));
            }
            let responder = instance.hold(Responder { progress, updates, result })?;
            Ok(Some(Mail::Request(TaskRequest { name, task, id, parent, extra: None, responder })))
        })
    }
}

impl inbox::HostResponder for Instance {
    fn update(&mut self, handle: Resource<inbox::Responder>, partial: types::ToolOutput) -> wasmtime::Result<()> {
        match self.value(&handle)? {
            Responder { updates: Some(updates), .. } => _ = updates.send(output::checked(partial)),
            Responder { progress, .. } => progress.update(output::checked(partial)),
        }
        Ok(())
    }

    fn finish(&mut self, handle: Resource<inbox::Responder>, result: types::ToolOutput) -> wasmtime::Result<()> {
        _ = self.value(&handle)?.result.try_send(output::checked(result));
        Ok(())
    }

    fn drop(&mut self, handle: Resource<inbox::Responder>) -> wasmtime::Result<()> {
        let unanswered = format!("The plugin {} did not respond.", self.caller.plugin.name());
        _ = self.remove(handle)?.result.try_send(ToolOutput::error(unanswered));
        Ok(())
    }
}

impl<T> inbox::HostResponderWithStore<T> for Host {
    async fn cancelled(store: &Accessor<T, Self>, handle: Resource<inbox::Responder>) -> wasmtime::Result<()> {
        shared(store, &handle)?.result.closed().await;
        Ok(())
    }
}

//! The handles through which a call streams: a tool's progress and a provider's reply.

use pinion_agent::{Progress, ReplySender};
use wasmtime::component::{Accessor, Resource};

use super::{Host, shared};
use crate::bindings::wit::types::ToolOutput;
use crate::bindings::wit::{progress, reply};
use crate::exports::{output, provider};
use crate::instance::Instance;

handle!(Progress => Progress);
handle!(ReplySender => ReplySender);

impl progress::Host for Instance {}

impl progress::HostProgress for Instance {
    fn update(&mut self, handle: Resource<Progress>, partial: ToolOutput) -> wasmtime::Result<()> {
        self.value(&handle)?.update(output::checked(partial));
        Ok(())
    }

    destructor!(Progress);
}

impl reply::Host for Instance {}

impl reply::HostReply for Instance {
    destructor!(ReplySender);
}

impl<T> reply::HostReplyWithStore<T> for Host {
    async fn emit(
        store: &Accessor<T, Self>,
        handle: Resource<ReplySender>,
        events: Vec<reply::Event>,
    ) -> wasmtime::Result<()> {
        let is_progress =
            store.with(|mut access| access.get().caller.stall.as_mut().is_some_and(|it| it.is_progress(&events)));
        let batch = events.into_iter().map(provider::reply_event).collect();
        let sent = shared(store, &handle)?.send(batch).await;
        // The wait for slow listeners is not the provider's fault, so the clock starts after it.
        if is_progress {
            super::http::restart_stall(store);
        }
        sent.map_err(|_| wasmtime::format_err!("its reply is no longer being read"))
    }
}

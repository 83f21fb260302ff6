//! The `crew` import: the child agents that are running, or have a name.

use std::sync::Arc;
use std::time::Duration;

use wasmtime::component::Accessor;

use super::{Answer, Host, caller, wait};
use crate::Right;
use crate::access::{Crew, Member};
use crate::bindings::additions::crew;
use crate::instance::{Caller, Instance};

impl Caller {
    /// A child may have tools that the plugin lacks, so steering it takes the right to steer the agent.
    fn crew(&self) -> Answer<Arc<dyn Crew>> {
        [Right::Model, Right::Context].into_iter().try_for_each(|it| self.require(it, "", "manage child agents"))?;
        Ok(self.session()?.crew()?)
    }
}

impl crew::Host for Instance {
    fn members(&mut self) -> Answer<Vec<Member>> {
        Ok(self.caller.crew()?.members())
    }

    fn messages(&mut self, name: String, limit: u32) -> Answer<Vec<String>> {
        Ok(self.caller.crew()?.messages(&name, limit as usize)?)
    }

    fn send(&mut self, name: String, message: String) -> Answer<()> {
        Ok(self.caller.crew()?.send(&name, &message)?)
    }
}

impl<T> crew::HostWithStore<T> for Host {
    async fn stop(store: &Accessor<T, Self>, name: String) -> Answer<()> {
        Ok(wait(store, caller(store).crew()?.stop(&name)).await?)
    }

    async fn wait(store: &Accessor<T, Self>, name: Option<String>, timeout_ms: Option<u64>) -> Answer<Option<Member>> {
        let (crew, timeout) = (caller(store).crew()?, timeout_ms.map_or(Duration::MAX, Duration::from_millis));
        Ok(wait(store, tokio::time::timeout(timeout, crew.wait(name.as_deref()))).await.unwrap_or(Ok(None))?)
    }
}

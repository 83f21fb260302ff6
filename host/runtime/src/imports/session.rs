//! The `session` import.

use std::sync::Arc;

use pinion_types::{CustomMessage, UserMessage};
use wasmtime::component::Accessor;

use super::{Answer, Host, caller, error, in_own_task, nesting, storable, wait};
use crate::access::HOST_NAME;
use crate::access::Move;
use crate::bindings::additions::tree;
use crate::bindings::wit::session::{self, Delivery, Info, Step};
use crate::bindings::wit::types::{Content, Error, ErrorKind};
use crate::exports::{messages, output};
use crate::instance::{Caller, Instance};
use crate::{Right, SessionAccess};

const MAX_READ_BYTES: usize = 64 << 20;
/// This bounds each call into the plugin, because a session file is never made smaller again.
const MAX_APPENDED_BYTES: usize = 4 << 20;
/// An entry takes about this much without its data.
const ENTRY_BYTES: usize = 200;

impl Caller {
    fn session_to(&self, access: &str) -> Result<Arc<dyn SessionAccess>, Error> {
        self.require(Right::Session, access, &format!("{access} the session"))?;
        self.session()
    }

    fn session_to_prompt(&self, action: &str) -> Result<Arc<dyn SessionAccess>, Error> {
        self.require(Right::Prompt, "", action)?;
        self.session()
    }

    /// A name holds no slash, so no plugin can pass for another, or for pinion.
    fn custom_type(&self, kind: &str) -> String {
        // A script has to find what it saved under pi.
        match self.plugin.script().is_some() && !kind.contains('/') && !kind.starts_with(HOST_NAME) {
            true => kind.into(),
            false => format!("{}/{kind}", self.plugin.name()),
        }
    }
}

impl Instance {
    fn count_appended(&mut self, bytes: usize) -> Result<(), Error> {
        self.request.bytes_appended += ENTRY_BYTES + bytes;
        if self.request.bytes_appended > MAX_APPENDED_BYTES {
            let message = format!("One call can add at most {} MiB to the session.", MAX_APPENDED_BYTES >> 20);
            return Err(error(ErrorKind::TooLarge, message));
        }
        Ok(())
    }

    pub(super) fn session_to_append(&mut self, bytes: usize) -> Result<Arc<dyn SessionAccess>, Error> {
        let session = self.caller.session_to("write")?;
        self.count_appended(bytes).map(|()| session)
    }
}

impl session::Host for Instance {
    fn describe(&mut self) -> Answer<Info> {
        Ok(self.caller.session_to("read")?.describe())
    }

    fn branch(&mut self, most: u32) -> Answer<Vec<String>> {
        Ok(self.caller.session_to("read")?.entries(None, most as usize, MAX_READ_BYTES)?)
    }

    fn entries(&mut self) -> Answer<Vec<String>> {
        Ok(self.caller.session_to("read")?.all_entries(MAX_READ_BYTES)?)
    }

    fn system_prompt(&mut self) -> Answer<String> {
        Ok(self.caller.session_to("read")?.system_prompt())
    }

    fn commands(&mut self) -> Answer<Vec<String>> {
        Ok(self.caller.session_to("read")?.commands().iter().map(ToString::to_string).collect())
    }

    fn own_entries(&mut self, kind: String, most: u32) -> Answer<Vec<String>> {
        let custom_type = self.caller.custom_type(&kind);
        Ok(self.caller.session_to("write")?.entries(Some(&custom_type), most as usize, MAX_READ_BYTES)?)
    }

    fn append(&mut self, kind: String, data: String) -> Answer<()> {
        Ok(self.session_to_append(kind.len() + data.len())?.append(self.caller.custom_type(&kind), storable(&data)?)?)
    }

    fn set_name(&mut self, name: String) -> Answer<()> {
        Ok(self.session_to_append(name.len())?.set_name(&name)?)
    }

    fn set_label(&mut self, entry: String, label: Option<String>) -> Answer<()> {
        Ok(self.session_to_append(label.as_ref().map_or(0, String::len))?.set_label(&entry, label.as_deref())?)
    }

    fn send(&mut self, content: Vec<Content>, delivery: Delivery) -> Answer<()> {
        let session = self.caller.session_to_prompt("send a prompt")?;
        let content = output::checked_content(content, 0).map_err(|what| format!("The prompt contains {what}."))?;
        Ok(session.send(UserMessage::new(content), delivery)?)
    }

    fn post(&mut self, message: String, delivery: Option<Delivery>) -> Answer<()> {
        let caller = &self.caller;
        caller.require(Right::Context, "", "add a message")?;
        let session = if delivery.is_some() { caller.session_to_prompt("start a run") } else { caller.session() }?;
        self.count_appended(message.len())?;
        let unfit = |cause: String| format!("Invalid message: {cause}.");
        let message = pinion_types::parse_storable(&message).map_err(unfit)?;
        let message: CustomMessage = serde_json::from_value(message).map_err(|cause| unfit(cause.to_string()))?;
        output::checked_content(messages::lower_content(&message.content.0), 0).map_err(unfit)?;
        Ok(session.post(message, delivery)?)
    }

    fn broadcast(&mut self, channel: String, data: String) -> Answer<()> {
        self.caller.require(Right::Hooks, "", "notify other plugins")?;
        let (session, data) = (self.caller.session()?, pinion_types::parse_storable(&data)?);
        self.nesting.within(|| session.broadcast(&self.caller.plugin, channel, data));
        Ok(())
    }

    fn abort(&mut self) -> Answer<()> {
        self.caller.session_to_prompt("stop the run")?.abort();
        Ok(())
    }
}

impl<T> session::HostWithStore<T> for Host {
    async fn take(store: &Accessor<T, Self>, step: Step) -> Answer<String> {
        let (caller, nesting) = (caller(store), nesting(store));
        let session = match step {
            Step::AwaitIdle | Step::Reload => caller.session_to("read"),
            _ => caller.session_to_prompt("steer the session"),
        };
        let session = nesting.admit().and(session)?;
        let taking = nesting.below(async move { session.take(caller.plugin.name(), step).await });
        Ok(wait(store, in_own_task(taking)).await??.to_string())
    }
}

impl tree::Host for Instance {}

impl<T> tree::HostWithStore<T> for Host {
    async fn navigate(store: &Accessor<T, Self>, entry: String, summary: Option<String>) -> Answer<()> {
        let (caller, nesting) = (caller(store), nesting(store));
        let session = nesting.admit().and(caller.session_to_prompt("navigate the session"))?;
        let moving =
            nesting.below(async move { session.navigate(caller.plugin.name(), Move { entry, summary }).await });
        Ok(wait(store, in_own_task(moving)).await??)
    }
}

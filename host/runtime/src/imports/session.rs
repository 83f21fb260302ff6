//! The `session` import.

use std::sync::Arc;

use pinion_types::{CustomMessage, UserMessage};
use wasmtime::component::Accessor;

use super::{Answer, Host, apart, error, invalid, wait};
use crate::access::HOST_NAME;
use crate::bindings::wit::session::{self, Delivery, Info, Step};
use crate::bindings::wit::types::{Content, Error, ErrorKind};
use crate::exports::{messages, output};
use crate::instance::Instance;
use crate::{Right, SessionAccess};

const MAX_READ_BYTES: usize = 64 << 20;
/// For each call into the plugin. A session file is never made smaller again.
const MAX_APPENDED_BYTES: usize = 4 << 20;
/// About what an entry takes without its data.
const ENTRY_BYTES: usize = 200;

impl Instance {
    fn session_to(&self, access: &str) -> Result<Arc<dyn SessionAccess>, Error> {
        self.caller.grants().named(Right::Session, access, &format!("{access} the session"))?;
        self.caller.session()
    }

    fn count_appended(&mut self, bytes: usize) -> Result<(), Error> {
        self.bytes_appended += ENTRY_BYTES + bytes;
        if self.bytes_appended > MAX_APPENDED_BYTES {
            let message = format!("A plugin can add {} MiB to the session in one call.", MAX_APPENDED_BYTES >> 20);
            return Err(error(ErrorKind::TooLarge, message));
        }
        Ok(())
    }

    fn write(&mut self, bytes: usize, write: impl FnOnce(&dyn SessionAccess) -> Result<(), String>) -> Answer<()> {
        Ok(self
            .session_to("write")
            .and_then(|session| self.count_appended(bytes).and_then(|()| write(&*session).map_err(invalid))))
    }

    /// A name holds no slash, so no plugin can pass for another, or for pinion.
    fn custom_type(&self, kind: &str) -> String {
        // A script has to find what it saved under pi.
        match self.caller.plugin.script().is_some() && !kind.contains('/') && !kind.starts_with(HOST_NAME) {
            true => kind.into(),
            false => format!("{}/{kind}", self.caller.plugin.manifest().name),
        }
    }

    fn session_to_prompt(&self, action: &str) -> Result<Arc<dyn SessionAccess>, Error> {
        self.caller.grants().named(Right::Prompt, "", action)?;
        self.caller.session()
    }
}

impl session::Host for Instance {
    fn describe(&mut self) -> Answer<Info> {
        Ok(self.session_to("read").map(|session| session.describe()))
    }

    fn branch(&mut self, most: u32) -> Answer<Vec<String>> {
        Ok(self
            .session_to("read")
            .and_then(|session| session.entries(None, most as usize, MAX_READ_BYTES).map_err(invalid)))
    }

    fn entries(&mut self) -> Answer<Vec<String>> {
        Ok(self.session_to("read").and_then(|session| session.all_entries(MAX_READ_BYTES).map_err(invalid)))
    }

    fn system_prompt(&mut self) -> Answer<String> {
        Ok(self.session_to("read").map(|session| session.system_prompt()))
    }

    fn commands(&mut self) -> Answer<Vec<String>> {
        Ok(self.session_to("read").map(|session| session.commands().iter().map(ToString::to_string).collect()))
    }

    fn own_entries(&mut self, kind: String, most: u32) -> Answer<Vec<String>> {
        let custom_type = self.custom_type(&kind);
        Ok(self
            .session_to("write")
            .and_then(|session| session.entries(Some(&custom_type), most as usize, MAX_READ_BYTES).map_err(invalid)))
    }

    fn append(&mut self, kind: String, data: String) -> Answer<()> {
        let custom_type = self.custom_type(&kind);
        self.write(kind.len() + data.len(), |session| {
            session.append(
                custom_type,
                pinion_types::parse_storable(&data).map_err(|cause| format!("That is not JSON: {cause}."))?,
            )
        })
    }

    fn set_name(&mut self, name: String) -> Answer<()> {
        self.write(name.len(), |session| session.set_name(&name))
    }

    fn set_label(&mut self, entry: String, label: Option<String>) -> Answer<()> {
        self.write(label.as_ref().map_or(0, String::len), |session| session.set_label(&entry, label.as_deref()))
    }

    fn send(&mut self, content: Vec<Content>, delivery: Delivery) -> Answer<()> {
        Ok(self.session_to_prompt("send a prompt").and_then(|session| {
            let content =
                output::checked_content(content, 0).map_err(|what| invalid(format!("The prompt holds {what}.")))?;
            session.send(UserMessage::new(content), delivery).map_err(invalid)
        }))
    }

    fn post(&mut self, message: String, delivery: Option<Delivery>) -> Answer<()> {
        let mut post = || {
            self.caller.grants().named(Right::Context, "", "add a message")?;
            let session =
                if delivery.is_some() { self.session_to_prompt("start a run") } else { self.caller.session() }?;
            self.count_appended(message.len())?;
            let unfit = |cause: String| invalid(format!("The message does not fit: {cause}."));
            let message = pinion_types::parse_storable(&message).map_err(unfit)?;
            let message: CustomMessage = serde_json::from_value(message).map_err(|cause| unfit(cause.to_string()))?;
            output::checked_content(messages::lower_content(&message.content.0), 0).map_err(unfit)?;
            session.post(message, delivery).map_err(invalid)
        };
        Ok(post())
    }

    fn broadcast(&mut self, channel: String, data: String) -> Answer<()> {
        Ok(self.caller.grants().named(Right::Hooks, "", "tell other plugins").and_then(|()| {
            let (session, data) = (self.caller.session()?, pinion_types::parse_storable(&data).map_err(invalid)?);
            self.nesting.within(|| session.broadcast(&self.caller.plugin, channel, data));
            Ok(())
        }))
    }

    fn abort(&mut self) -> Answer<()> {
        Ok(self.session_to_prompt("stop the run").map(|session| session.abort()))
    }
}

impl<T> session::HostWithStore<T> for Host {
    async fn take(store: &Accessor<T, Self>, step: Step) -> Answer<String> {
        let (session, name, nesting) = store.with(|mut access| {
            let instance = access.get();
            let session = match step {
                Step::AwaitIdle | Step::Reload => instance.session_to("read"),
                _ => instance.session_to_prompt("steer the session"),
            };
            (session, instance.caller.plugin.manifest().name.clone(), instance.nesting.clone())
        });
        let admitted = nesting.admit();
        let taking = nesting.below(async move { admitted.and(session)?.take(&name, step).await.map_err(invalid) });
        Ok(wait(store, apart(taking)).await?.map(|result| result.to_string()))
    }
}

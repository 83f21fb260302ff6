//! The `session` import.

use std::sync::Arc;

use pinion_types::UserMessage;

use super::{Answer, error, invalid};
use crate::bindings::wit::session::{self, Delivery, Info};
use crate::bindings::wit::types::{Content, Error, ErrorKind};
use crate::exports::output;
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
        format!("{}/{kind}", self.caller.plugin.manifest().name)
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

    fn abort(&mut self) -> Answer<()> {
        Ok(self.session_to_prompt("stop the run").map(|session| session.abort()))
    }
}

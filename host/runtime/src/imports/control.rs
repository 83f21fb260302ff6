//! The imports `control` and `scratch`.

use super::Answer;
use crate::Right;
use crate::bindings::additions::{control, scratch};
use crate::instance::Instance;

impl control::Host for Instance {
    fn set_read_only(&mut self, is_on: bool) -> Answer<()> {
        self.caller.require(Right::Prompt, "", "make the sandbox read-only")?;
        self.caller.session()?.set_read_only(self.caller.plugin.name(), is_on);
        Ok(())
    }

    fn set_result(&mut self, text: String) -> Answer<()> {
        self.caller.require(Right::Context, "", "set the result of a run")?;
        self.caller.session()?.set_result(text);
        Ok(())
    }
}

impl scratch::Host for Instance {
    fn get(&mut self, key: String) -> Answer<Option<String>> {
        Ok(self.caller.session()?.scratch_value(self.caller.plugin.name(), &key))
    }

    fn set(&mut self, key: String, value: Option<String>) -> Answer<()> {
        Ok(self.caller.session()?.set_scratch_value(self.caller.plugin.name(), key, value)?)
    }
}

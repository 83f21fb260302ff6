//! What plugins keep in memory for a lane, and what they have decided about its runs.

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;

use pinion_machine::Machine;
use pinion_runtime::access::Outcome;
use pinion_sandbox::Mode;

const MAX_SCRATCH_BYTES: usize = 4 << 20;

/// The state behind the imports `scratch` and `control`.
#[derive(Default)]
pub struct PluginState {
    scratch: Mutex<HashMap<String, HashMap<String, String>>>,
    /// The plugins that hold the sandbox read-only, and the mode from before the first of them.
    read_only: Mutex<Option<(BTreeSet<String>, Mode)>>,
    /// What stands for the last reply, until the user's next prompt.
    pub result: Mutex<Option<String>>,
}

impl PluginState {
    pub(crate) fn scratch_value(&self, plugin: &str, key: &str) -> Option<String> {
        self.scratch.lock().unwrap().get(plugin)?.get(key).cloned()
    }

    pub(crate) fn set_scratch_value(&self, plugin: &str, key: String, value: Option<String>) -> Outcome<()> {
        let mut all = self.scratch.lock().unwrap();
        let values = all.entry(plugin.into()).or_default();
        values.remove(&key);
        let Some(value) = value else { return Ok(()) };
        let bytes: usize = values.iter().chain([(&key, &value)]).map(|(key, value)| 64 + key.len() + value.len()).sum();
        if bytes > MAX_SCRATCH_BYTES {
            return Err(format!("A plugin can keep at most {} MiB of scratch values.", MAX_SCRATCH_BYTES >> 20));
        }
        values.insert(key, value);
        Ok(())
    }

    /// `mode` is the current one. Returns how many running commands were stopped.
    pub(crate) fn set_read_only(&self, machine: &dyn Machine, mode: Mode, plugin: &str, is_on: bool) -> usize {
        let mut held = self.read_only.lock().unwrap();
        if is_on {
            held.get_or_insert_with(|| (BTreeSet::new(), mode)).0.insert(plugin.into());
            return machine.set_mode(if mode.is_strict() { Mode::StrictReadOnly } else { Mode::ReadOnly });
        }
        let released = held.take_if(|(holders, _)| holders.remove(plugin) && holders.is_empty());
        released.map_or(0, |(_, before)| machine.set_mode(before))
    }

    /// The mode that the user chose, while a plugin holds the sandbox read-only.
    pub fn users_sandbox_mode(&self) -> Option<Mode> {
        self.read_only.lock().unwrap().as_ref().map(|(_, before)| *before)
    }

    /// Forgets the holds, since the user has chosen a mode. No plugin can then undo that.
    pub fn release_sandbox(&self) {
        self.read_only.lock().unwrap().take();
    }
}

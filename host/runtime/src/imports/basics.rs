//! What every plugin is granted: a log, clocks and randomness.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use wasmtime::component::Accessor;

use super::{Host, wait};
use crate::Notice;
use crate::bindings::wit::{clock, log, random};
use crate::instance::Instance;

const MAX_NOTICES_PER_CALL: usize = 100;
const MAX_NOTICE_BYTES: usize = 2000;

impl log::Host for Instance {
    fn log(&mut self, level: log::Level, mut message: String) -> wasmtime::Result<()> {
        message.truncate(message.floor_char_boundary(MAX_NOTICE_BYTES));
        let text = format!("{}: {message}", self.caller.plugin.name());
        if level == log::Level::Error {
            self.request.last_error = Some(message);
        }
        self.request.notices += 1;
        if self.request.notices <= MAX_NOTICES_PER_CALL {
            let notice = if level == log::Level::Warning { Notice::Warning(text) } else { Notice::Debug(text) };
            (self.caller.environment.notices)(notice);
        }
        Ok(())
    }
}

impl clock::Host for Instance {
    fn unix_ms(&mut self) -> wasmtime::Result<u64> {
        Ok(pinion_types::now_ms())
    }

    fn monotonic_ms(&mut self) -> wasmtime::Result<u64> {
        Ok(Duration::try_from(clock_gettime(ClockId::Monotonic))?.as_millis() as u64)
    }
}

impl<T> clock::HostWithStore<T> for Host {
    async fn sleep(store: &Accessor<T, Self>, ms: u64) -> wasmtime::Result<()> {
        wait(store, tokio::time::sleep(Duration::from_millis(ms))).await;
        Ok(())
    }
}

impl random::Host for Instance {
    fn next_u64(&mut self) -> wasmtime::Result<u64> {
        getrandom::u64().map_err(wasmtime::Error::msg)
    }
}

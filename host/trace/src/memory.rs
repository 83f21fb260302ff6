//! Keeps spans, for tests and for programs that look at them themselves.

use std::sync::Mutex;

use crate::{Exporter, SpanData};

/// Holds every span until it is taken.
#[derive(Default)]
pub struct MemoryExporter(Mutex<Vec<SpanData>>);

impl MemoryExporter {
    /// Those that have ended since the last call, in that order.
    pub fn take(&self) -> Vec<SpanData> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

impl Exporter for MemoryExporter {
    fn export(&self, span: SpanData) {
        self.0.lock().unwrap().push(span);
    }
}

//! The spans of a run, and an exporter that keeps them for the program to look at.

use std::sync::Mutex;

pub use pinion_trace::*;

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

//! The spans that a run gives off, and where they go.
//!
//! A task carries its current span, so code below a run needs no handle to add one, and pays one look-up if nothing is
//! traced. The cost is that work which moves to another task has to be [`carried`].

mod span;

use std::sync::Arc;

pub use span::{Link, Span, SpanData, SpanKind, carried};

/// Takes spans as they end.
#[async_trait::async_trait]
pub trait Exporter: Send + Sync {
    /// The run waits for this, so it must not block.
    fn export(&self, span: SpanData);

    /// Returns once all that was exported is delivered, or given up on.
    async fn flush(&self) {}
}

/// Begins traces. The default one records nothing.
#[derive(Clone, Default)]
pub struct Tracer {
    /// Where the spans go.
    pub exporter: Option<Arc<dyn Exporter>>,
    /// Whether spans hold prompts, replies, arguments, results and the text of errors.
    pub records_content: bool,
    /// A span of another program, which each run becomes a child of.
    pub parent: Option<Link>,
}

impl Tracer {
    /// Makes a tracer that leaves content out.
    pub fn new(exporter: Arc<dyn Exporter>) -> Self {
        Self { exporter: Some(exporter), ..Self::default() }
    }

    /// See [`Exporter::flush`].
    pub async fn flush(&self) {
        if let Some(exporter) = &self.exporter {
            exporter.flush().await;
        }
    }
}

//! One span, from its start until it is dropped.

use std::time::SystemTime;

use serde_json::Value;

use crate::Tracer;

/// Collectors refuse requests of a few megabytes, and one tool's result can be that.
const MAX_CONTENT_BYTES: usize = 64 << 10;

/// What a span covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpanKind {
    /// A run, from a prompt until the agent settles.
    Run,
    /// One reply and its tool calls.
    Turn,
    /// One request to a model.
    Request,
    /// One call of a tool, with its hooks' look at the result.
    ToolCall,
    /// One call into a plugin.
    PluginCall,
    /// Making the context smaller.
    Compaction,
}

impl SpanKind {
    /// The first word of the span's name. Three are operations of OpenTelemetry's GenAI conventions.
    pub fn operation(self) -> &'static str {
        match self {
            Self::Run => "invoke_agent",
            Self::Turn => "turn",
            Self::Request => "chat",
            Self::ToolCall => "execute_tool",
            Self::PluginCall => "call_plugin",
            Self::Compaction => "compact",
        }
    }
}

/// Names a span, as W3C's trace context does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link {
    /// The trace.
    pub trace: u128,
    /// The span in it.
    pub span: u64,
}

/// A span that has ended.
#[derive(Clone, Debug)]
pub struct SpanData {
    /// What the span covers.
    pub kind: SpanKind,
    /// The operation, and what it worked on.
    pub name: String,
    /// The ids of the span and its trace.
    pub link: Link,
    /// The span that it lies in.
    pub parent: Option<u64>,
    /// When the span began.
    pub start: SystemTime,
    /// When the span ended.
    pub end: SystemTime,
    /// Texts, numbers, truth values and lists of those.
    pub attributes: Vec<(&'static str, Value)>,
    /// Why the work failed, if it did. The text is empty unless content is recorded.
    pub error: Option<String>,
}

tokio::task_local! {
    /// Its `parent` is the current span.
    static CURRENT: Option<Tracer>;
}

/// Keeps the current span for work that moves to another task.
pub fn carried<F: Future>(work: F) -> impl Future<Output = F::Output> {
    CURRENT.scope(current(), work)
}

fn current() -> Option<Tracer> {
    CURRENT.try_with(Clone::clone).ok().flatten()
}

/// A span that goes on until it is dropped. If nothing is traced, it is empty and does nothing.
#[derive(Default)]
pub struct Span(Option<Box<(Tracer, SpanData)>>);

impl Tracer {
    /// A span in the current one, or else the first of a trace.
    pub fn span(&self, kind: SpanKind, subject: &str) -> Span {
        Span::begin(current().unwrap_or_else(|| self.clone()), kind, subject)
    }
}

impl Span {
    /// A span in the current one. Outside of any, it is empty.
    pub fn child(kind: SpanKind, subject: &str) -> Self {
        current().map(|tracer| Self::begin(tracer, kind, subject)).unwrap_or_default()
    }

    fn begin(tracer: Tracer, kind: SpanKind, subject: &str) -> Self {
        if tracer.exporter.is_none() {
            return Self(None);
        }
        let random = || getrandom::u64().expect("the system has randomness").max(1);
        let trace = tracer.parent.map_or_else(|| u128::from(random()) << 64 | u128::from(random()), |it| it.trace);
        let (link, start) = (Link { trace, span: random() }, SystemTime::now());
        let is_conventional = matches!(kind, SpanKind::Run | SpanKind::Request | SpanKind::ToolCall);
        let data = SpanData {
            kind,
            name: format!("{} {subject}", kind.operation()).trim_end().into(),
            link,
            parent: tracer.parent.map(|parent| parent.span),
            start,
            end: start,
            attributes: Vec::from_iter(is_conventional.then(|| ("gen_ai.operation.name", kind.operation().into()))),
            error: None,
        };
        Self(Some(Box::new((Tracer { parent: Some(link), ..tracer }, data))))
    }

    /// Makes this the current span for `work`.
    pub fn around<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        CURRENT.scope(self.0.as_ref().map(|open| open.0.clone()), work)
    }

    /// Adds attributes, which are worked out only if it is recorded. A null is left out.
    pub fn set<const N: usize>(&mut self, attributes: impl FnOnce() -> [(&'static str, Value); N]) {
        if let Some((_, data)) = self.0.as_deref_mut() {
            data.attributes.extend(attributes().into_iter().filter(|(_, value)| !value.is_null()));
        }
    }

    /// Adds what a user, a model or a tool said, if that is asked for.
    pub fn set_content(&mut self, name: &'static str, text: impl FnOnce() -> String) {
        if let Some((Tracer { records_content: true, .. }, data)) = self.0.as_deref_mut() {
            let mut text = text();
            text.truncate(text.floor_char_boundary(MAX_CONTENT_BYTES));
            data.attributes.push((name, text.into()));
        }
    }

    /// Marks it as failed. `reason` counts as content, since errors quote what they are about.
    pub fn fail(&mut self, class: &'static str, reason: &str) {
        if let Some((tracer, data)) = self.0.as_deref_mut() {
            data.attributes.push(("error.type", class.into()));
            let shown = if tracer.records_content { reason.floor_char_boundary(MAX_CONTENT_BYTES) } else { 0 };
            data.error = Some(reason[..shown].into());
        }
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        if let Some((Tracer { exporter: Some(exporter), .. }, data)) = self.0.take().map(|open| *open) {
            exporter.export(SpanData { end: SystemTime::now(), ..data });
        }
    }
}

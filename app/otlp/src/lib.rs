//! Sends spans to an OpenTelemetry collector in batches, as the `OTEL_*` variables ask.

mod encoding;
mod settings;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use pinion_agent::async_trait;
use pinion_config::Variables;
use pinion_runtime::{HttpClient, Notice, NoticeSink};
use pinion_trace::{Exporter, SpanData, Tracer};

use crate::settings::Settings;

/// Past this, new spans are dropped: a collector that is down must not cost memory or hold up a run.
const MAX_WAITING_SPANS: usize = 8192;
const BATCH_SPANS: usize = 512;
/// With content, a span can be 200 KB.
const BATCH_SPANS_WITH_CONTENT: usize = 16;
const RETRY_PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];
const MAX_RESPONSE_BYTES: usize = 1 << 20;

/// Makes the tracer that the `OTEL_*` variables ask for. A mistake in them is warned of, and nothing is sent.
pub fn tracer(variables: &Variables, notices: &NoticeSink) -> Tracer {
    let warn = |problem: &String| notices(Notice::Warning(format!("Tracing is disabled: {problem}.")));
    let Ok(Some(settings)) = Settings::read(variables).inspect_err(warn) else { return Tracer::default() };
    let (records_content, parent) = (settings.records_content, settings.parent);
    let exporter = Arc::new_cyclic(|me| Otlp {
        me: me.clone(),
        settings,
        http: HttpClient::new(None),
        notices: notices.clone(),
        waiting: Mutex::default(),
        sending: Default::default(),
        is_failing: false.into(),
    });
    Tracer { exporter: Some(exporter), records_content, parent }
}

struct Otlp {
    me: Weak<Self>,
    settings: Settings,
    http: HttpClient,
    notices: NoticeSink,
    waiting: Mutex<Vec<SpanData>>,
    sending: tokio::sync::Mutex<()>,
    /// The user has been told, and is not told again until a batch gets through.
    is_failing: AtomicBool,
}

#[async_trait]
impl Exporter for Otlp {
    fn export(&self, span: SpanData) {
        if !self.settings.samples(span.link.trace) {
            return;
        }
        let mut waiting = self.waiting.lock().unwrap();
        let delay = match waiting.len() {
            MAX_WAITING_SPANS => return self.warn("the collector cannot keep up"),
            0 => Some(self.settings.delay),
            BATCH_SPANS => Some(Duration::ZERO),
            _ => None,
        };
        waiting.push(span);
        if let (Some(delay), Some(me), Ok(runtime)) = (delay, self.me.upgrade(), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(async move {
                tokio::time::sleep(delay).await;
                me.flush().await;
            });
        }
    }

    async fn flush(&self) {
        let _in_order = self.sending.lock().await;
        let spans = std::mem::take(&mut *self.waiting.lock().unwrap());
        for batch in spans.chunks(if self.settings.records_content { BATCH_SPANS_WITH_CONTENT } else { BATCH_SPANS }) {
            let sent = tokio::time::timeout(self.settings.timeout, self.send(batch)).await;
            match sent.unwrap_or_else(|_| Err("the collector timed out".into())) {
                Ok(()) => self.is_failing.store(false, Ordering::Relaxed),
                Err(problem) => return self.warn(&problem),
            }
        }
    }
}

impl Otlp {
    fn warn(&self, problem: &str) {
        if !self.is_failing.swap(true, Ordering::Relaxed) {
            let text = format!("Traces were dropped: {problem}. Check the OTEL_EXPORTER_OTLP_* variables.");
            (self.notices)(Notice::Warning(text));
        }
    }

    async fn send(&self, spans: &[SpanData]) -> Result<(), String> {
        let (content_type, body) = encoding::request(&self.settings, spans);
        let (mut request, mut pauses) = (http::Request::new(body), RETRY_PAUSES.into_iter());
        (*request.method_mut(), *request.uri_mut()) = (http::Method::POST, self.settings.endpoint.clone());
        *request.headers_mut() = self.settings.headers.clone();
        request.headers_mut().insert(http::header::CONTENT_TYPE, http::HeaderValue::from_static(content_type));
        loop {
            let status = self.http.fetch(request.clone(), MAX_RESPONSE_BYTES, self.settings.timeout).await?.status();
            match (status.as_u16(), pauses.next()) {
                (200..300, _) => return Ok(()),
                (429 | 502..=504, Some(pause)) => tokio::time::sleep(pause).await,
                _ => return Err(format!("the collector returned {status}")),
            }
        }
    }
}

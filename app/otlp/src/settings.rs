//! OpenTelemetry's standard variables.

use std::collections::BTreeMap;
use std::time::Duration;

use http::{HeaderMap, HeaderName, HeaderValue, Uri};
use pinion_config::Variables;
use pinion_trace::Link;

const DEFAULT_ENDPOINT: &str = "http://localhost:4318";

pub(crate) struct Settings {
    pub endpoint: Uri,
    pub headers: HeaderMap,
    pub is_json: bool,
    pub timeout: Duration,
    /// How long a span waits for others.
    pub delay: Duration,
    pub resource: BTreeMap<String, String>,
    pub records_content: bool,
    pub parent: Option<Link>,
    /// The part of all traces that is sent.
    ratio: f64,
}

impl Settings {
    /// Reads the variables. Returns `None` if they ask for no export. An error is the end of a sentence.
    pub fn read(variables: &Variables) -> Result<Option<Self>, String> {
        let text = |name: &str| variables.text(name).map(str::trim);
        let word = |name: &str| text(name).unwrap_or_default().to_lowercase();
        // Each of the exporter's variables has a variant for traces alone, which wins.
        let exporters = |name: &str| {
            let own = format!("OTEL_EXPORTER_OTLP_TRACES_{name}");
            if text(&own).is_some() { own } else { format!("OTEL_EXPORTER_OTLP_{name}") }
        };
        let base = match &*word("OTEL_TRACES_EXPORTER") {
            _ if word("OTEL_SDK_DISABLED") == "true" => return Ok(None),
            "none" => return Ok(None),
            "" if text(&exporters("ENDPOINT")).is_none() => return Ok(None),
            "" | "otlp" => text("OTEL_EXPORTER_OTLP_ENDPOINT").unwrap_or(DEFAULT_ENDPOINT).trim_end_matches('/'),
            other => return Err(format!("OTEL_TRACES_EXPORTER is {other:?}. Set it to otlp or none")),
        };
        let endpoint = text("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT").map_or(format!("{base}/v1/traces"), Into::into);
        let endpoint = endpoint.parse().ok().filter(|uri: &Uri| matches!(uri.scheme_str(), Some("http" | "https")));
        let is_json = match &*word(&exporters("PROTOCOL")) {
            "" | "http/protobuf" => false,
            "http/json" => true,
            other => {
                let name = exporters("PROTOCOL");
                return Err(format!("{name} is {other:?}. Set it to http/protobuf or http/json, usually on port 4318"));
            }
        };
        let pairs =
            |name: &str| pairs(text(name).unwrap_or_default()).ok_or(format!("{name} must have the form a=b,c=d"));
        let header =
            |(name, value): (String, String)| HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
        let headers: Option<_> = pairs(&exporters("HEADERS"))?.into_iter().map(header).collect();
        let milliseconds = |name: &str, usual| {
            let count = text(name).map_or(Ok(usual), str::parse);
            count.map(Duration::from_millis).map_err(|_| format!("{name} must be a number of milliseconds"))
        };
        let mut resource = pairs("OTEL_RESOURCE_ATTRIBUTES")?;
        resource.extend(text("OTEL_SERVICE_NAME").map(|name| ("service.name".into(), name.into())));
        resource.entry("service.name".into()).or_insert("pinion".into());
        resource.entry("service.version".into()).or_insert(env!("CARGO_PKG_VERSION").into());

        let (sampler, parent) = (word("OTEL_TRACES_SAMPLER"), text("TRACEPARENT").and_then(trace_parent));
        let ratio = match (sampler.trim_start_matches("parentbased_"), parent) {
            (own, Some((_, is_sampled))) if own != sampler || sampler.is_empty() => is_sampled.into(),
            ("" | "always_on", _) => 1.0,
            ("always_off", _) => 0.0,
            ("traceidratio", _) => {
                let ratio = text("OTEL_TRACES_SAMPLER_ARG").unwrap_or("1").parse().ok();
                ratio
                    .filter(|ratio| (0.0..=1.0).contains(ratio))
                    .ok_or("OTEL_TRACES_SAMPLER_ARG must be between 0 and 1")?
            }
            _ => return Err(format!("OTEL_TRACES_SAMPLER is {sampler:?}. Set it to always_on or traceidratio")),
        };
        let content = word("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT");
        Ok(Some(Self {
            endpoint: endpoint.ok_or(format!("{} must be a URL such as {DEFAULT_ENDPOINT}", exporters("ENDPOINT")))?,
            headers: headers.ok_or(format!("{} contains an invalid header name or value", exporters("HEADERS")))?,
            is_json,
            timeout: milliseconds(&exporters("TIMEOUT"), 10_000)?,
            delay: milliseconds("OTEL_BSP_SCHEDULE_DELAY", 5000)?,
            resource,
            records_content: matches!(&*content, "true" | "span_only" | "span_and_event"),
            parent: parent.map(|(link, _)| link),
            ratio,
        }))
    }

    /// Whether a trace is sent. The answer is the same for all its spans.
    pub fn samples(&self, trace: u128) -> bool {
        (trace as u32 as f64) < self.ratio * 2f64.powi(32)
    }
}

fn pairs(list: &str) -> Option<BTreeMap<String, String>> {
    let decoded = |text: &str| percent_encoding::percent_decode_str(text.trim()).decode_utf8_lossy().into_owned();
    let entries = list.split(',').filter(|entry| !entry.trim().is_empty());
    entries.map(|entry| entry.split_once('=').map(|(name, value)| (decoded(name), decoded(value)))).collect()
}

/// Parses the parent's link and whether it is sampled. As the standard asks, a malformed one counts as none.
fn trace_parent(text: &str) -> Option<(Link, bool)> {
    let [_, trace, span, flags] = text.split('-').collect::<Vec<_>>()[..] else { return None };
    let link = Link { trace: u128::from_str_radix(trace, 16).ok()?, span: u64::from_str_radix(span, 16).ok()? };
    (link.trace != 0 && link.span != 0).then_some((link, u8::from_str_radix(flags, 16).ok()? & 1 == 1))
}

//! Spans as the types that are generated from OTLP's own definitions.

use std::time::{SystemTime, UNIX_EPOCH};

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{AnyValue, ArrayValue, InstrumentationScope, KeyValue, any_value};
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, ScopeSpans, Span, Status, span, status};
use pinion_trace::{SpanData, SpanKind};
use prost::Message;
use serde_json::Value;

use crate::settings::Settings;

/// The content type and the body of the request that exports `spans`.
pub(crate) fn request(settings: &Settings, spans: &[SpanData]) -> (&'static str, Vec<u8>) {
    let attributes = settings.resource.iter().map(|(name, value)| attribute(name, &value.as_str().into())).collect();
    let (name, version) = ("pinion".into(), env!("CARGO_PKG_VERSION").into());
    let scope = Some(InstrumentationScope { name, version, ..Default::default() });
    let request = ExportTraceServiceRequest {
        resource_spans: vec![ResourceSpans {
            resource: Some(Resource { attributes, ..Default::default() }),
            scope_spans: vec![ScopeSpans { scope, spans: spans.iter().map(span).collect(), ..Default::default() }],
            ..Default::default()
        }],
    };
    if settings.is_json {
        return ("application/json", serde_json::to_vec(&request).expect("spans can be written as JSON"));
    }
    ("application/x-protobuf", request.encode_to_vec())
}

fn span(data: &SpanData) -> Span {
    let nanoseconds = |time: SystemTime| time.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64;
    Span {
        trace_id: data.link.trace.to_be_bytes().into(),
        span_id: data.link.span.to_be_bytes().into(),
        parent_span_id: data.parent.map(|parent| parent.to_be_bytes().into()).unwrap_or_default(),
        name: data.name.clone(),
        kind: if data.kind == SpanKind::Request { span::SpanKind::Client } else { span::SpanKind::Internal }.into(),
        start_time_unix_nano: nanoseconds(data.start),
        end_time_unix_nano: nanoseconds(data.end),
        attributes: data.attributes.iter().map(|(name, value)| attribute(name, value)).collect(),
        status: data.error.clone().map(|message| Status { message, code: status::StatusCode::Error.into() }),
        ..Span::default()
    }
}

fn attribute(name: &str, value: &Value) -> KeyValue {
    KeyValue { key: name.into(), value: Some(any(value)), ..Default::default() }
}

fn any(value: &Value) -> AnyValue {
    use any_value::Value::{ArrayValue as List, BoolValue, DoubleValue, IntValue, StringValue};
    let value = match value {
        Value::Bool(truth) => Some(BoolValue(*truth)),
        Value::Number(number) => number.as_i64().map(IntValue).or(number.as_f64().map(DoubleValue)),
        Value::String(text) => Some(StringValue(text.clone())),
        Value::Array(items) => Some(List(ArrayValue { values: items.iter().map(any).collect() })),
        Value::Null | Value::Object(_) => None,
    };
    AnyValue { value }
}

//! pi's RPC protocol, over an [`AgentSession`](pinion::AgentSession). It knows no transport and no framing.
//!
//! The types here are the protocol: its JSON Schemas are generated from them.

pub mod answer;
mod dialogs;
mod driver;
mod input;
mod output;
mod serve;

pub use input::{Command, DialogAnswer, Input, Queue, Typed};
pub use output::{Record, Response, Sink, UiMethod, UiRequest};
use schemars::generate::SchemaSettings;
pub use serve::serve;

/// The JSON Schema of what a client sends.
pub fn input_schema() -> serde_json::Value {
    SchemaSettings::draft2020_12().into_generator().into_root_schema_for::<Input>().into()
}

/// The JSON Schema of what a client is sent.
pub fn output_schema() -> serde_json::Value {
    SchemaSettings::draft2020_12().for_serialize().into_generator().into_root_schema_for::<Record>().into()
}

//! pi's RPC protocol and pinion's additions to it, over an [`AgentSession`](pinion::AgentSession). It knows no transport
//! and no framing.
//!
//! The types here are the protocol: its JSON Schemas are generated from them. The terminal interface is a client too,
//! so it is the same whether its session is in its own process or in a server.

pub mod answer;
mod dialogs;
mod dispatcher;
mod driver;
mod envelope;
mod input;
mod output;
mod response;
mod saved;
mod surfaces;
mod ui;

pub use dispatcher::{Dispatcher, Ending, serve};
pub use driver::{KEY_FIELD, prompt_with_id};
pub use envelope::Envelope;
pub use input::{Command, DialogAnswer, Input, Queue, SurfaceInput, Typed};
pub use output::{Audience, CutShort, HistoryChange, Offers, Record, RemoteStatus, Sink, Status};
pub use response::{Cause, Refusal, Response};
pub use saved::SavedSession;
use schemars::generate::SchemaSettings;
pub use ui::{Placement, Spinner, Step, Tone, UiMethod, UiRequest};

/// The JSON Schema of what a client sends.
pub fn input_schema() -> serde_json::Value {
    SchemaSettings::draft2020_12().into_generator().into_root_schema_for::<Input>().into()
}

/// The JSON Schema of what a client is sent.
pub fn output_schema() -> serde_json::Value {
    SchemaSettings::draft2020_12().for_serialize().into_generator().into_root_schema_for::<Record>().into()
}

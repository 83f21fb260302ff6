//! Writes a request's JSON one field at a time, so a long history is never copied into a tree.

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Serializer, Value};

use super::Request;
use super::escape::BytesAsText;
use crate::ToolDefinition;

/// A JSON object in the making.
pub struct JsonBody {
    pub(super) bytes: Vec<u8>,
    overrides: Map<String, Value>,
}

impl JsonBody {
    /// Starts with `overrides`, such as [`Model::sampling`](super::Model::sampling). Each wins over a
    /// later field of its name, and a `null` leaves that field out.
    pub fn new(request: &Request, overrides: Map<String, Value>) -> Self {
        // Room that is not used costs nothing, but growing would copy all that was written.
        let mut body = Self { bytes: Vec::with_capacity(request.likely_body_bytes()), overrides: Map::new() };
        body.bytes.push(b'{');
        for (name, value) in overrides.iter().filter(|(_, value)| !value.is_null()) {
            body.field(name, value);
        }
        Self { overrides, ..body }
    }

    /// Adds a field.
    ///
    /// # Panics
    /// If `value` has no JSON form, as with a map whose keys are not strings.
    pub fn field<T: Serialize + ?Sized>(&mut self, name: &str, value: &T) {
        if self.begin_field(name) {
            self.value(value);
        }
    }

    /// Writes a field's name, and returns whether its value is wanted.
    pub(super) fn begin_field(&mut self, name: &str) -> bool {
        if self.overrides.contains_key(name) {
            return false;
        }
        if self.bytes.len() > 1 {
            self.bytes.push(b',');
        }
        serde_json::to_writer(&mut self.bytes, name).expect("a string has a JSON form");
        self.bytes.push(b':');
        true
    }

    pub(super) fn value<T: Serialize + ?Sized>(&mut self, value: &T) {
        value
            .serialize(&mut Serializer::with_formatter(&mut self.bytes, BytesAsText))
            .expect("a request's fields have a JSON form");
    }

    /// The finished object.
    pub fn finish(mut self) -> Vec<u8> {
        self.bytes.push(b'}');
        self.bytes
    }
}

/// Serialises as a tool's `name`, `description` and `parameters`, which is how most APIs take it.
#[derive(Serialize)]
pub struct Function<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a RawValue,
}

impl<'a> From<&'a ToolDefinition> for Function<'a> {
    fn from(tool: &'a ToolDefinition) -> Self {
        Self { name: &tool.name, description: &tool.description, parameters: raw_object(&tool.parameters) }
    }
}

/// A schema or a call's arguments, to embed unparsed. Anything but a JSON object becomes `{}`.
pub fn raw_object(json: &str) -> &RawValue {
    match serde_json::from_str::<&RawValue>(json) {
        Ok(raw) if raw.get().starts_with('{') => raw,
        _ => raw_object("{}"),
    }
}

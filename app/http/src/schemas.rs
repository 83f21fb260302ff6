//! The JSON Schemas of the OpenAPI document, in the form that generators of clients understand.

use std::cell::RefCell;

use aide::openapi::{MediaType, SchemaObject};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

thread_local! {
    /// aide has one generator, which describes what is read. What is written has fewer optional fields.
    static WRITTEN: RefCell<SchemaGenerator> = settings().for_serialize().into_generator().into();
}

pub fn settings() -> SchemaSettings {
    SchemaSettings::draft2020_12().with(|settings| settings.definitions_path = "#/components/schemas/".into())
}

pub fn object(json_schema: Schema) -> SchemaObject {
    SchemaObject { json_schema, example: None, external_docs: None }
}

/// Describes a body of this media type.
pub fn content(media_type: &str, schema: Schema) -> (String, MediaType) {
    (media_type.into(), MediaType { schema: Some(object(schema)), ..Default::default() })
}

/// Returns the schema of a `T` that the server sends.
pub fn written<T: JsonSchema>() -> Schema {
    WRITTEN.with_borrow_mut(SchemaGenerator::subschema_for::<T>)
}

/// Adds the definitions that [`written`] refers to.
pub fn complete(definitions: &mut Map<String, Value>) {
    definitions.extend(WRITTEN.with_borrow_mut(|generator| generator.take_definitions(true)));
    definitions.values_mut().for_each(separate_fields);
    definitions.sort_keys();
}

/// Generators drop the fields that stand beside a `$ref` or a list of variants, so those become parts of an `allOf`.
fn separate_fields(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(separate_fields),
        Value::Object(keywords) => {
            keywords.values_mut().for_each(separate_fields);
            let others: Vec<_> =
                ["$ref", "oneOf", "anyOf"].into_iter().filter(|it| keywords.contains_key(*it)).collect();
            if others.is_empty() || !keywords.contains_key("properties") {
                return;
            }
            let mut parts: Vec<_> = others.into_iter().map(|name| json!({name: keywords.shift_remove(name)})).collect();
            let description = keywords.shift_remove("description");
            parts.push(std::mem::take(keywords).into());
            keywords.extend(description.map(|text| ("description".into(), text)));
            keywords.insert("allOf".into(), parts.into());
        }
        _ => {}
    }
}

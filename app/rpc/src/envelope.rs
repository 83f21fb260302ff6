//! Finds out whom to answer, in a message that is too large to parse.

use std::fmt;

use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;

/// What names a message. Reading one keeps no other field and never fails, so the start of a message will do.
#[derive(Debug, Default, PartialEq)]
pub struct Envelope {
    /// Its `id`, if that is a string or a whole number.
    pub id: Option<Value>,
    /// Its `type`, or its `method`.
    pub name: Option<String>,
}

impl Envelope {
    /// Reads the envelope of JSON text.
    pub fn of_json(json: &[u8]) -> Self {
        Self::deserialize(&mut serde_json::Deserializer::from_slice(json)).unwrap_or_default()
    }
}

impl<'de> Deserialize<'de> for Envelope {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let mut found = Self::default();
        _ = input.deserialize_map(&mut found);
        Ok(found)
    }
}

impl<'de> Visitor<'de> for &mut Envelope {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        while (self.id.is_none() || self.name.is_none())
            && let Some(key) = fields.next_key::<String>()?
        {
            match &*key {
                "id" => self.id = Some(fields.next_value::<Id>()?.0),
                "type" | "method" => self.name = Some(fields.next_value()?),
                _ => _ = fields.next_value::<IgnoredAny>()?,
            }
        }
        Ok(())
    }
}

/// An untagged enum would build a list in an id's place before it refused it.
struct Id(Value);

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Self(Value::Null))
    }
}

impl Visitor<'_> for Id {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string or a whole number")
    }

    fn visit_str<E>(self, id: &str) -> Result<Self, E> {
        Ok(Self(id.into()))
    }

    fn visit_i64<E>(self, id: i64) -> Result<Self, E> {
        Ok(Self(id.into()))
    }

    fn visit_u64<E>(self, id: u64) -> Result<Self, E> {
        Ok(Self(id.into()))
    }
}

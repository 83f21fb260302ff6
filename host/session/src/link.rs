//! The little that a tree keeps of each entry, read from the start of its line.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;

use crate::Kind;

/// An entry of one tree. A later entry has a greater id than an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub(crate) u32);

/// Where an entry stands in its tree.
#[derive(Clone, Debug, PartialEq)]
pub struct Link<'a> {
    /// The entry's type.
    pub kind: Kind,
    /// The entry's id.
    pub id: Cow<'a, str>,
    /// Its parent's.
    pub parent_id: Option<Cow<'a, str>>,
    /// The `customType` of a `custom` entry.
    pub custom_type: Option<Cow<'a, str>>,
}

impl Link<'_> {
    /// Reads no further into `line` than it must, so the rest may still be damaged.
    pub fn from_json(line: &[u8]) -> Option<Self> {
        let mut link = None;
        // Stopping in mid-object is an error to the parser, so the answer comes out by the side.
        _ = serde_json::Deserializer::from_slice(line).deserialize_map(LinkVisitor(&mut link));
        link
    }
}

struct LinkVisitor<'a>(&'a mut Option<Link<'static>>);

impl<'de> Visitor<'de> for LinkVisitor<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a session entry")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut fields: M) -> Result<(), M::Error> {
        let (mut kind, mut id, mut parent_id, mut custom_type) = (None, None, None, None::<Value>);
        while (kind.is_none_or(|kind| kind == Kind::Custom && custom_type.is_none())
            || id.is_none()
            || parent_id.is_none())
            && let Some(key) = fields.next_key::<Cow<str>>()?
        {
            match &*key {
                "type" => kind = Some(fields.next_value()?),
                "id" => id = Some(fields.next_value()?),
                "parentId" => parent_id = Some(fields.next_value()?),
                "customType" => custom_type = Some(fields.next_value()?),
                _ => _ = fields.next_value::<IgnoredAny>()?,
            }
        }
        let custom_type =
            custom_type.filter(|_| kind == Some(Kind::Custom)).and_then(|name| Some(name.as_str()?.to_owned().into()));
        *self.0 = kind.zip(id).map(|(kind, id)| Link { kind, id, parent_id: parent_id.flatten(), custom_type });
        Ok(())
    }
}

//! Takes a link from the start of a line as pi and pinion write it, with no parser and no allocation.

use std::borrow::Cow;

use pinion_session::{Kind, Link};
use serde::Deserialize;
use serde::de::value::{Error as NameError, StrDeserializer};

/// Gives what [`Link::from_json`] does, which any other layout is left to.
pub(crate) fn link_in(line: &[u8]) -> Option<Link<'_>> {
    as_written(Rest(line)).or_else(|| Link::from_json(line))
}

pub(crate) fn kind_named(name: &str) -> Kind {
    Kind::deserialize(StrDeserializer::<NameError>::new(name)).unwrap_or(Kind::Unknown)
}

fn as_written(mut rest: Rest) -> Option<Link> {
    let kind = match rest.skip(br#"{"type":"message""#) {
        Some(()) => Kind::Message,
        None => kind_named(&rest.string_after(br#"{"type":""#)?),
    };
    let id = rest.string_after(br#","id":""#)?;
    let parent_id = match rest.skip(br#","parentId":null"#) {
        Some(()) => None,
        None => Some(rest.string_after(br#","parentId":""#)?),
    };
    let mut custom_type = None;
    if kind == Kind::Custom {
        rest.string_after(br#","timestamp":""#)?;
        custom_type = Some(rest.string_after(br#","customType":""#)?);
    }
    Some(Link { kind, id, parent_id, custom_type })
}

/// What is still to be read of a line.
struct Rest<'a>(&'a [u8]);

impl<'a> Rest<'a> {
    fn skip<const N: usize>(&mut self, text: &[u8; N]) -> Option<()> {
        self.0 = self.0.strip_prefix(text)?;
        Some(())
    }

    /// `opening` ends with the string's first quote. Returns `None` if the string has an escape.
    fn string_after<const N: usize>(&mut self, opening: &[u8; N]) -> Option<Cow<'a, str>> {
        self.skip(opening)?;
        let (text, rest) = self.0.split_at(self.0.iter().position(|byte| matches!(byte, b'"' | b'\\' | ..b' '))?);
        self.0 = rest.strip_prefix(b"\"")?;
        str::from_utf8(text).ok().map(Cow::Borrowed)
    }
}

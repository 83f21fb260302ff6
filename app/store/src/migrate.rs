//! Shows a session of version 1 or 2 as one of version 3, a line at a time.
//!
//! Version 1 has no links, and a compaction names its cut by number. Version 2 calls the role `custom` `hookMessage`.

use indexmap::IndexMap;
use pinion_session::{Error, Header, Link, Log, Position, Result, VERSION};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use crate::copy::positions_in;

/// An old log, which stays as it is. A line's position is its index.
pub(crate) struct Migrated<L> {
    old: L,
    header: Header,
    /// Where each line is in `old`, and its number: the header is 0, and a damaged line does not count.
    lines: Vec<(Position, u64)>,
}

impl<L: Log> Migrated<L> {
    pub fn new(old: L) -> Self {
        let mut fields = Fields::parse(&old.header().to_json()).expect("a header is an object");
        fields.set_after("type", "version", VERSION);
        let header = Header::from_json(&fields.to_json()).expect("only the version has changed");
        Self { old, header, lines: Vec::new() }
    }

    /// Returns `None` if the line is damaged.
    fn migrate(&self, line: &[u8], number: u64) -> Option<Vec<u8>> {
        let mut entry = Fields::parse(&String::from_utf8_lossy(line))?;
        let lacks_links = self.old.header().version < 2;
        if lacks_links {
            add_links(&mut entry, number);
        }
        let renamed = rename_hook_message(&mut entry);
        Some(if lacks_links || renamed { entry.to_json().into() } else { line.into() })
    }
}

/// Ids come from numbers, so that one seen in an export is the one that is saved later.
fn add_links(entry: &mut Fields, number: u64) {
    let id_of = |number: u64| (number > 0).then(|| format!("{number:08x}"));
    entry.set_after("type", "id", id_of(number));
    entry.set_after("id", "parentId", id_of(number - 1));
    if entry.is("type", "compaction")
        && let Some(first_kept) = entry.0.get("firstKeptEntryIndex").and_then(|index| index.get().parse().ok())
    {
        if let Some(id) = id_of(first_kept).filter(|_| first_kept <= number) {
            entry.set_after("firstKeptEntryIndex", "firstKeptEntryId", id);
        }
        entry.0.shift_remove("firstKeptEntryIndex");
    }
}

fn rename_hook_message(entry: &mut Fields) -> bool {
    let message = entry.0.get("message").filter(|_| entry.is("type", "message"));
    let message = message.and_then(|message| Fields::parse(message.get()));
    let Some(mut message) = message.filter(|message| message.is("role", "hookMessage")) else { return false };
    message.0["role"] = raw("custom");
    entry.0["message"] = raw(message.0);
    true
}

fn raw(value: impl Serialize) -> Box<RawValue> {
    to_raw_value(&value).expect("it can be written as JSON")
}

/// An object whose values keep their spelling, so that no number is rounded and no string is mended.
struct Fields(IndexMap<String, Box<RawValue>>);

impl Fields {
    fn parse(json: &str) -> Option<Self> {
        serde_json::from_str(json).ok().map(Self)
    }

    fn is(&self, key: &str, text: &str) -> bool {
        self.0.get(key).is_some_and(|value| serde_json::from_str::<String>(value.get()).is_ok_and(|is| is == text))
    }

    /// A field that is already there keeps its place.
    fn set_after(&mut self, neighbour: &str, key: &str, value: impl Serialize) {
        let place = self.0.get_index_of(key).or(self.0.get_index_of(neighbour).map(|index| index + 1));
        self.0.shift_insert(place.unwrap_or(0), key.into(), raw(value));
    }

    fn to_json(&self) -> String {
        serde_json::to_string(&self.0).expect("JSON can be written as JSON")
    }
}

impl<L: Log> Log for Migrated<L> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn location(&self) -> &str {
        self.old.location()
    }

    fn scan(&mut self, visit: &mut dyn FnMut(Position, Option<Link>)) -> Result<()> {
        self.lines.clear();
        let mut number = 1;
        for (index, position) in (0..).zip(positions_in(&mut self.old)?) {
            self.lines.push((position, number));
            let line = self.old.read(position)?;
            let migrated = self.migrate(&line, number);
            number += u64::from(migrated.is_some());
            visit(index, Link::from_json(&migrated.unwrap_or(line)));
        }
        Ok(())
    }

    fn read(&mut self, index: Position) -> Result<Vec<u8>> {
        let (position, number) = self.lines[index as usize];
        let line = self.old.read(position)?;
        Ok(self.migrate(&line, number).unwrap_or(line))
    }

    fn append(&mut self, _: &str) -> Result<Position> {
        Err(Error::ReadOnly { location: self.location().into() })
    }

    fn sync(&mut self) -> Result<()> {
        Ok(())
    }
}

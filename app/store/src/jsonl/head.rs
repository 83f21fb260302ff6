//! Reads the start of a file, which says whether it is a session and which.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use pinion_session::{Entry, Header, Kind, Link, Position};
use pinion_types::Object;

use crate::Listed;
use crate::naming::{recover_header, split_stem};

/// Keeps a large file that is no session from being read whole.
const MAX_HEAD_BYTES: u64 = 1 << 20;
/// A file is taken for a session with a damaged header if one of this many lines after it is an entry.
const LINES_PROBED: usize = 16;

/// Returns `None` if there is no session at `path`.
pub(super) fn describe(path: &Path) -> Option<Listed> {
    let metadata = path.metadata().ok().filter(fs::Metadata::is_file)?;
    let header = match File::open(path).and_then(|file| read_header(path, &file)) {
        Ok(found) => found?.0,
        // Opening the session will name the cause.
        Err(_) => split_stem(&stem_of(path)).map(|_| recover_header(&stem_of(path), ""))?,
    };
    Some(Listed { location: path.to_str()?.into(), header, modified: metadata.modified().ok()? })
}

/// It also returns where the entries begin. A damaged header counts as one of them, so that a copy keeps it.
pub(super) fn read_header(path: &Path, file: &File) -> io::Result<Option<(Header, Position)>> {
    let mut head = Head { reader: BufReader::with_capacity(1 << 10, file.take(MAX_HEAD_BYTES)), end: 0 };
    let Some(first) = head.next_line()? else { return Ok(None) };
    let (stem, end) = (stem_of(path), head.end);
    let is_damaged = match str::from_utf8(&first).ok().and_then(Header::from_json) {
        // Version 1 has no links, and migrating a later session would replace those that it has.
        Some(header) if header.version < 2 && head.next_line()?.is_some_and(|line| has_links(&line)) => true,
        Some(header) => return Ok(Some((header, end))),
        None => split_stem(&stem).is_some() || (!is_other_json(&first) && head.has_entry()?),
    };
    Ok(is_damaged.then(|| (recover_header(&stem, &String::from_utf8_lossy(&first)), 0)))
}

fn stem_of(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into()
}

fn has_links(line: &[u8]) -> bool {
    serde_json::from_slice::<Object>(line).is_ok_and(|entry| entry.contains_key("id") && entry.contains_key("parentId"))
}

/// Whether the line is sound, and has too little of a header to have been one.
fn is_other_json(line: &[u8]) -> bool {
    let is_like_header = |fields: Object| fields.contains_key("cwd") && fields.contains_key("version");
    serde_json::from_slice(line).is_ok_and(|fields| !is_like_header(fields))
}

struct Head<R> {
    reader: R,
    end: Position,
}

impl<R: BufRead> Head<R> {
    /// The next line that is not blank, with no byte order mark or white space round it.
    fn next_line(&mut self) -> io::Result<Option<Vec<u8>>> {
        let mut line = Vec::new();
        while self.reader.read_until(b'\n', &mut line)? > 0 {
            self.end += line.len() as Position;
            let trimmed = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
            if !trimmed.is_empty() {
                return Ok(Some(trimmed.into()));
            }
            line.clear();
        }
        Ok(None)
    }

    fn has_entry(&mut self) -> io::Result<bool> {
        for _ in 0..LINES_PROBED {
            let Some(line) = self.next_line()? else { break };
            let is_known = Link::from_json(&line).is_some_and(|link| link.kind != Kind::Unknown);
            if is_known && has_links(&line) && Entry::from_json(&line).is_ok() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

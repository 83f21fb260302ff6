//! The name under which a session is stored, and what that name says of its header.

use std::path::Path;

use pinion_session::Header;
use serde::Deserialize;

const MAX_STEM_BYTES: usize = 240;

/// Returns pi's file name for the session, without its ending. An id alone will not do, since two workspaces may
/// choose the same one. The result is a safe file name whatever the header holds.
pub(crate) fn stem(header: &Header) -> String {
    let stem = safe_name(&format!("{}_{}", header.timestamp.replace('.', "-"), header.id));
    stem[..stem.floor_char_boundary(MAX_STEM_BYTES)].into()
}

fn safe_name(text: &str) -> String {
    text.replace(|c: char| !c.is_alphanumeric() && !"._-".contains(c), "-")
}

/// Returns a test for whether a stem is that of a session with another id than `id`.
pub(crate) fn names_other_than(id: &str) -> impl Fn(&str) -> bool {
    let id = safe_name(id);
    move |stem| {
        let may_be_cut = stem.len() + char::MAX_LEN_UTF8 > MAX_STEM_BYTES;
        !stem.contains(&id) && stem.is_ascii() && !may_be_cut && split_stem(stem).is_some()
    }
}

/// The timestamp and the id, if this is the stem of a session.
pub(crate) fn split_stem(stem: &str) -> Option<(String, &str)> {
    let (began, id) = stem.split_once('_')?;
    let (date, time) = began.split_once('T')?;
    let timestamp = format!("{date}T{}", time.replacen('-', ":", 2).replacen('-', ".", 1));
    timestamp.parse::<jiff::Timestamp>().is_ok().then_some((timestamp, id))
}

/// Makes a header from what is left of a damaged `line`, and from the session's stem.
pub(crate) fn recover_header(stem: &str, line: &str) -> Header {
    let cwd = line.split_once(r#""cwd":"#);
    let cwd = cwd.and_then(|(_, rest)| String::deserialize(&mut serde_json::Deserializer::from_str(rest)).ok());
    let cwd = cwd.filter(|cwd| Path::new(cwd).is_dir()).unwrap_or_default();
    let (timestamp, id) = split_stem(stem).unwrap_or_else(|| (String::new(), stem));
    Header::recovered(id.into(), timestamp, cwd.as_ref())
}

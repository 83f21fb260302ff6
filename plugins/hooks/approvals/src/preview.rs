//! The question about an edit or a write, with its diff.

use pinion_sdk::tool::paths;
use pinion_sdk::{ErrorKind, fs};
use serde_json::Value;
use similar::TextDiff;

/// A dialog takes 256 KiB.
const MAX_BYTES: usize = 200 << 10;

pub fn of(arguments: &Value) -> String {
    let path = paths::meant(arguments["path"].as_str().unwrap_or_default());
    let old = fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).replace("\r\n", "\n"));
    let (verb, mut diff) = match (arguments["content"].as_str(), old) {
        (Some(new), Ok(old)) => ("Overwrite", diff(&old, new)),
        (Some(new), Err(error)) => (if error.kind == ErrorKind::NotFound { "Create" } else { "Write" }, diff("", new)),
        (None, old) => ("Edit", edits(old.ok(), arguments["edits"].as_array().map_or(&[], Vec::as_slice))),
    };
    if diff.len() > MAX_BYTES {
        let hidden = diff.split_off(diff.floor_char_boundary(MAX_BYTES)).lines().count();
        diff += &format!("\n… {hidden} more lines are too many to show");
    }
    format!("{verb} {}?\n{diff}", path.escape_debug())
}

fn diff(old: &str, new: &str) -> String {
    TextDiff::from_lines(old, new).unified_diff().missing_newline_hint(false).to_string()
}

/// Shows the edits in their place in the file. If one does not match exactly, each is shown by itself.
fn edits(file: Option<String>, edits: &[Value]) -> String {
    let text = |value: &Value| value.as_str().unwrap_or_default().replace("\r\n", "\n");
    let pairs: Vec<_> = edits.iter().map(|edit| (text(&edit["oldText"]), text(&edit["newText"]))).collect();
    let in_place = file.and_then(|file| Some(diff(&file, &applied(&file, &pairs)?)));
    in_place.unwrap_or_else(|| pairs.iter().map(|(old, new)| diff(&format!("{old}\n"), &format!("{new}\n"))).collect())
}

fn applied(file: &str, pairs: &[(String, String)]) -> Option<String> {
    let found = pairs.iter().map(|(old, new)| Some((file.find(old)?, old.len(), new)));
    let (mut places, mut edited, mut done) = (found.collect::<Option<Vec<_>>>()?, String::new(), 0);
    places.sort();
    for (start, length, new) in places {
        edited.extend([file.get(done..start)?, new]);
        done = start + length;
    }
    Some(edited + &file[done..])
}

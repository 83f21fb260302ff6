//! The `edit` tool. It works on bytes, so whatever an edit does not touch stays as it is, in any encoding.

mod diff;
mod lines;
mod locate;
mod places;
mod plan;
mod problem;
mod relax;
mod rewrite;
#[cfg(test)]
mod tests;

use pinion_sdk::tool::update::update;
use pinion_sdk::tool::{Call, Failure, Output, Result, Tool, paths};

use diff::Diff;

#[derive(serde::Deserialize)]
struct Edit {
    path: String,
    edits: Vec<Replacement>,
}

#[derive(serde::Deserialize)]
#[serde(rename_all = "camelCase")]
struct Replacement {
    old_text: String,
    new_text: String,
}

impl Tool for Edit {
    fn run(self, _: &Call) -> Result<Output> {
        let path = paths::meant(&self.path);
        let text = match self.edits.len() {
            1 => format!("Made 1 edit in {path}."),
            count => format!("Made {count} edits in {path}."),
        };
        update(path, |before| {
            let (content, diff) = apply(path, before.map_err(Clone::clone)?.into(), &self.edits)?;
            // The result is built before the write, so that no failure can follow a change.
            Ok((content, Output::text(text.clone()).with_details(serde_json::json!(diff))))
        })
    }
}

/// The file's new content, and how it differs.
fn apply(path: &str, mut before: Vec<u8>, edits: &[Replacement]) -> Result<(Vec<u8>, Diff)> {
    if edits.is_empty() {
        return Err(Failure::new("edits is empty. Pass at least one oldText with its newText."));
    }
    // A lone CR ends a line only in a file that has no LF.
    let cr_ends_lines = !before.contains(&b'\n') && before.contains(&b'\r');
    if cr_ends_lines {
        replace_byte(&mut before, b'\r', b'\n');
    }
    let edits = edits.iter().map(|edit| lines::with_lf(&edit.old_text, &edit.new_text, cr_ends_lines)).collect();
    let splices = plan::plan(&before, edits).map_err(|problems| problem::explain(path, &problems))?;
    let mut after = plan::splice(&before, &splices);
    if after == before {
        return Err(Failure(format!(
            "{path} was not changed, because the edits give the same text. Make newText differ from oldText. Line \
             endings are ignored: edit keeps the file's own."
        )));
    }
    let diff = Diff::new(path, &before, &after, &splices);
    if cr_ends_lines {
        replace_byte(&mut after, b'\n', b'\r');
    }
    Ok((after, diff))
}

fn replace_byte(bytes: &mut [u8], from: u8, to: u8) {
    bytes.iter_mut().filter(|byte| **byte == from).for_each(|byte| *byte = to);
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), tool: Edit }

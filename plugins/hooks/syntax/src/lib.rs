//! Tells the model at once when `edit` or `write` has broken a file's syntax.
//!
//! A false alarm sends the model after nothing, and a failing hook withholds the result. So in doubt it says nothing.

// The grammars are compiled only for the plugin's own target.
#![cfg(target_arch = "wasm32")]

mod code;
mod data;
mod gaps;
mod indentation;
mod language;
mod problem;
mod report;

use pinion_sdk::hooks::{Call, Hooks, Verdict};
use pinion_sdk::tool::{Output, Result, paths};
use pinion_sdk::{ErrorKind, fs, scratch};
use serde_json::Value;

use language::Language;

/// A larger file is slow to parse, and is most likely generated.
const MAX_BYTES: usize = 512 << 10;

struct Syntax;

impl Hooks for Syntax {
    /// The result of `write` has no trace of the old text, so the note is made while the file still holds it.
    fn tool_call(call: Call) -> Result<Verdict<Value>> {
        match note_on_write(&call) {
            Some(note) => _ = scratch::set(&call.id, &note),
            // A call that never ran may have left a note under the same id.
            None => scratch::remove(&call.id),
        }
        Ok(Verdict::Pass)
    }

    fn tool_result(call: Call, output: Output) -> Result<Verdict<Output>> {
        let note = match &*call.name {
            "write" => scratch::get::<String>(&call.id).inspect(|_| scratch::remove(&call.id)),
            _ => note_on_edit(&call, &output),
        };
        Ok(match note.filter(|_| !output.is_error()) {
            Some(note) => {
                let text = format!("{}\n\n{note}", output.to_text());
                Verdict::Change(output.with_text(text))
            }
            None => Verdict::Pass,
        })
    }
}

fn note_on_write(call: &Call) -> Option<String> {
    let (path, language) = file_of(call)?;
    let new = call.arguments["content"].as_str().filter(|new| new.len() <= MAX_BYTES)?;
    report::new_error(&path, language, new, || match fs::stat(&path) {
        Err(error) if error.kind == ErrorKind::NotFound => Some(String::new()),
        _ => read(&path),
    })
}

fn note_on_edit(call: &Call, output: &Output) -> Option<String> {
    let details = output.details();
    let patch = details.get("patch")?.as_str()?;
    let (path, language) = file_of(call)?;
    let new = read(&path)?;
    report::new_error(&path, language, &new, || {
        // The header does not quote the file's name as diffy expects.
        let hunks = &patch[patch.find("\n@@ ")? + 1..];
        diffy::apply(&new, &diffy::Patch::from_str(hunks).ok()?.reverse()).ok()
    })
}

fn file_of(call: &Call) -> Option<(String, Language)> {
    let path = call.arguments["path"].as_str()?;
    let language = Language::of(path)?;
    Some((paths::in_workspace(paths::meant(path))?, language))
}

fn read(path: &str) -> Option<String> {
    // Unlike the other imports, this one never asks the user about a path that is refused.
    let path = fs::real_path(path).ok()?;
    fs::stat(&path).ok().filter(|file| file.size <= MAX_BYTES as u64)?;
    String::from_utf8(fs::read(&path).ok()?).ok()
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), hooks: Syntax }

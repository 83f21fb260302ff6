//! Makes another agent's instruction file the user's `AGENTS.md`.

use std::path::{Component, Path};

use pinion_config::{Context, INSTRUCTION_FILES, read_text};
use pinion_error::{Error, Result};
use pinion_resources::mentioned_files;

use crate::copy::copy_file;
use crate::report::Imported;

/// A file of one of these names would change pinion's prompt by itself.
const PROMPT_FILES: [&str; 2] = ["SYSTEM.md", "APPEND_SYSTEM.md"];

impl Imported {
    /// Copies the first of `names` that has any text, with the files that it imports. Returns how many were new.
    pub(crate) fn instructions(&mut self, context: &Context, folder: &Path, names: &[&str]) -> Result<usize> {
        for file in names.iter().map(|name| folder.join(name)) {
            let text = read_text(&file)?.unwrap_or_default();
            if text.trim().is_empty() {
                continue;
            }
            // Only one file counts, so a new `AGENTS.md` would hide the user's `CLAUDE.md`.
            let mut own = INSTRUCTION_FILES.iter().map(|name| context.agent_dir.join(name));
            let Some(own) = own.find(|own| own.symlink_metadata().is_ok()) else {
                return self.copy_with_imports(context, folder, &file, &context.agent_dir.join("AGENTS.md"));
            };
            if !read_text(&own)?.unwrap_or_default().contains(text.trim()) {
                let (own, file) = (own.display(), file.display());
                self.left.push(format!("Kept pinion's existing {own}. To use {file} too, copy its text there."));
            }
            break;
        }
        Ok(0)
    }

    fn copy_with_imports(&mut self, context: &Context, folder: &Path, from: &Path, to: &Path) -> Result<usize> {
        let mut count = usize::from(copy_file(from, to).map_err(|cause| Error::unwritable(to, cause))?);
        let resolve = |folder: &Path, path: &Path| context.variables.resolve(folder, path);
        for file in mentioned_files(from, &read_text(from)?.unwrap_or_default(), resolve) {
            let inside = file.strip_prefix(folder).ok().filter(|inside| can_be_copied(inside));
            match inside.map(|inside| context.agent_dir.join(inside)) {
                Some(copy) if copy.symlink_metadata().is_err() => {
                    count += self.copy_with_imports(context, folder, &file, &copy)?;
                }
                Some(copy) if read_text(&copy)? == read_text(&file)? => {}
                _ => self.left.push(format!(
                    "{} was not copied. Check the line that imports it in {}.",
                    file.display(),
                    to.display()
                )),
            }
        }
        Ok(count)
    }
}

/// Whether a file at this place in the agent directory is only text to pinion.
fn can_be_copied(inside: &Path) -> bool {
    inside.components().all(|part| matches!(part, Component::Normal(_)))
        && inside.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md"))
        && !INSTRUCTION_FILES.iter().chain(&PROMPT_FILES).any(|name| inside.as_os_str().eq_ignore_ascii_case(name))
}

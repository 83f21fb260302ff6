mod examples;
mod properties;

use super::*;

fn edit(file: impl AsRef<[u8]>, edits: &[(&str, &str)]) -> Result<(Vec<u8>, Diff)> {
    let edits: Vec<_> =
        edits.iter().map(|&(old, new)| Replacement { old_text: old.into(), new_text: new.into() }).collect();
    apply("f", file.as_ref().into(), &edits)
}

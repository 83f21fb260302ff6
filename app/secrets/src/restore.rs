//! Puts values back in place of the placeholders in a file's new content.

use std::collections::HashMap;
use std::ops::Range;

use crate::placeholder;
use crate::table::{self, Table};

/// Why content with a placeholder was not saved. The model reads it.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    /// The file does not hold the value.
    #[error(
        "{0} is a placeholder for a secret, and this file does not contain that secret, so the value cannot be \
         restored. Keep each placeholder as `read` shows it. To use the secret elsewhere, refer to its variable, or \
         copy the file with a command."
    )]
    NotInFile(String),
    /// The file holds several values with this placeholder.
    #[error(
        "{0} stands for more than one value in this file, so the right one cannot be restored. Leave the lines that \
         contain it unchanged, or ask the user to change them."
    )]
    Ambiguous(String),
    /// A short value would stand where it is not masked.
    #[error(
        "{0} is a placeholder for a secret that is masked only as the value of its variable, and this change would \
         reveal it. Keep it directly after the variable's name, or ask the user to make the change."
    )]
    WouldReveal(String),
}

/// New content with its values back in it.
pub(crate) struct Restored {
    pub content: Vec<u8>,
    /// Where each value went, with its placeholder.
    values: Vec<(Range<usize>, String)>,
}

/// `is_guarded` says whether a placeholder must not be saved as text, even in a file that holds no secret.
pub(crate) fn restore(
    table: &Table,
    old: &[u8],
    new: &[u8],
    is_guarded: impl Fn(&str) -> bool,
) -> Result<Restored, Refusal> {
    let spans = table.spans(old);
    let shown = table::replace(old, 0..old.len(), &spans);
    // A placeholder that the file has as text stands for itself.
    let as_text = placeholder::find_all(old).map(|range| (text(old, &range), range));
    let mut held: Vec<_> =
        spans.iter().map(|span| (span.placeholder.clone(), span.range.clone())).chain(as_text).collect();
    held.sort_by_key(|(_, range)| range.start);
    let mut values = HashMap::<_, Vec<_>>::new();
    held.into_iter().for_each(|(found, range)| values.entry(found).or_default().push(&old[range]));
    // Different values can be told apart only by their order, which holds if their lines are unchanged.
    for (found, all) in &mut values {
        if all.iter().all(|value| *value == all[0]) {
            all.truncate(1);
            continue;
        }
        let kept = lines_with(new, found);
        if !kept.is_empty() && kept != lines_with(&shown, found) {
            return Err(Refusal::Ambiguous(found.clone()));
        }
        all.reverse();
    }

    let (mut restored, mut copied) = (Restored { content: Vec::with_capacity(new.len()), values: Vec::new() }, 0);
    for range in placeholder::find_all(new) {
        let found = text(new, &range);
        let value =
            match values.get_mut(&found).and_then(|all| if all.len() > 1 { all.pop() } else { all.first().copied() }) {
                Some(value) if value != found.as_bytes() => value,
                None if !spans.is_empty() || is_guarded(&found) => return Err(Refusal::NotInFile(found)),
                _ => continue,
            };
        restored.content.extend_from_slice(&new[copied..range.start]);
        restored.values.push((restored.content.len()..restored.content.len() + value.len(), found));
        restored.content.extend_from_slice(value);
        copied = range.end;
    }
    restored.content.extend_from_slice(&new[copied..]);
    Ok(restored)
}

impl Restored {
    /// Renaming a variable must not be a way to read its value.
    pub fn check_masked(self, table: &Table) -> Result<Vec<u8>, Refusal> {
        let mut is_masked = vec![false; self.content.len()];
        table.spans(&self.content).into_iter().for_each(|span| is_masked[span.range].fill(true));
        match self.values.into_iter().find(|(range, _)| is_masked[range.clone()].contains(&false)) {
            Some((_, found)) => Err(Refusal::WouldReveal(found)),
            None => Ok(self.content),
        }
    }
}

fn text(bytes: &[u8], range: &Range<usize>) -> String {
    String::from_utf8_lossy(&bytes[range.clone()]).into()
}

fn lines_with<'a>(content: &'a [u8], found: &str) -> Vec<&'a [u8]> {
    let lines = content.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_end);
    lines.filter(|line| memchr::memmem::find(line, found.as_bytes()).is_some()).collect()
}

//! The text that stands for a secret: `[secret:LABEL]`, where the label begins with the variable's name.

use std::ops::Range;

use memchr::memmem;

const START: &str = "[secret:";

fn is_in_label(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_.-".contains(c)
}

/// A label with only such characters as a placeholder can hold.
pub(crate) fn label(text: &str) -> String {
    text.replace(|c| !is_in_label(c), "_")
}

pub(crate) fn of(label: &str) -> String {
    format!("{START}{label}]")
}

/// The name of the variable that a placeholder is for, up to any dot.
pub(crate) fn variable(label: &str) -> &str {
    label.trim_start_matches(START).split(['.', ']']).next().unwrap_or_default()
}

/// Where the placeholders are. One that has lost its end counts, since it cannot be what the file is meant to hold.
pub(crate) fn find_all(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    memmem::find_iter(text, START).map(|start| {
        let rest = &text[start + START.len()..];
        let label = rest.iter().take_while(|byte| is_in_label(char::from(**byte))).count();
        start..start + START.len() + label + usize::from(rest.get(label) == Some(&b']'))
    })
}

/// Whether the text has something that looks like a placeholder.
pub fn has_placeholder(text: &[u8]) -> bool {
    find_all(text).next().is_some()
}

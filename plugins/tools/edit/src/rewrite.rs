//! Builds the bytes that replace a match.

use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::lines;
use crate::problem::Problem;

/// What has to be known of a file to write in its manner.
pub struct Rewriter<'a> {
    file: &'a [u8],
    /// Otherwise its encoding is unknown, and only ASCII can be written for certain.
    is_utf8: bool,
    ends: lines::Ends<'a>,
}

impl<'a> Rewriter<'a> {
    pub fn new(file: &'a [u8]) -> Self {
        Self { file, is_utf8: str::from_utf8(file).is_ok(), ends: lines::Ends::new(file) }
    }

    /// `found` is where `old` matched, so both have the same number of lines.
    ///
    /// A line that is the same in `old` and `new` is only there to mark the place. It keeps the file's
    /// bytes, which may differ from the model's in quotes, blanks or encoding. Other lines get the line
    /// end of the line that they replace or follow.
    pub fn rewrite(&self, found: Range<usize>, old: &str, new: &str) -> Result<Vec<u8>, Problem> {
        let matched = &self.file[found.clone()];
        let originals: Vec<_> = lines::split(matched).map(lines::body_and_end).collect();
        let last_end = self.ends.near(found.end - 1);
        let old_lines: Vec<&str> = old.split('\n').collect();
        let new_lines: Vec<&str> = new.split('\n').collect();

        let mut bytes = Vec::with_capacity(new.len());
        for change in capture_diff_slices(Algorithm::Myers, &old_lines, &new_lines) {
            let (tag, old_range, new_range) = change.as_tag_tuple();
            for (step, index) in new_range.enumerate() {
                let counterpart = (old_range.start + step).min(old_range.end.saturating_sub(1));
                let (body, end) = originals.get(counterpart).copied().unwrap_or_default();
                if tag == DiffTag::Equal {
                    bytes.extend_from_slice(body);
                } else if !self.is_utf8 && !new_lines[index].is_ascii() {
                    return Err(Problem::UnknownEncoding);
                } else {
                    bytes.extend_from_slice(new_lines[index].as_bytes());
                }
                if index + 1 < new_lines.len() {
                    bytes.extend_from_slice(if end.is_empty() { last_end } else { end });
                }
            }
        }
        Ok(bytes)
    }
}

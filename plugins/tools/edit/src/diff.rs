//! Shows what changed. Only the lines that splices touch are compared, so a large file costs one pass.

use std::borrow::Cow;
use std::fmt::Write;

use pinion_sdk::tool::limits::MAX_BYTES;
use similar::udiff::UnifiedHunkHeader;
use similar::{Algorithm, ChangeTag, DiffOp, capture_diff, group_diff_ops};

use crate::lines;
use crate::plan::Splice;

const CONTEXT_LINES: usize = 4;

#[derive(Debug, Default, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    /// The diff for people, in which each line has a sign and a number.
    pub diff: String,
    /// A unified diff.
    pub patch: String,
    /// The line's number in the new file, counted from 1.
    pub first_changed_line: Option<usize>,
}

impl Diff {
    pub fn new(path: &str, before: &[u8], after: &[u8], splices: &[Splice]) -> Self {
        let (old, new) = (index(before), index(after));
        let width = old.len().max(new.len()).to_string().len();
        let gap = format!(" {:width$} ...", "");
        let mut result = Self { patch: format!("--- {path}\n+++ {path}\n"), ..Self::default() };
        let mut rows = Vec::new();
        let mut shown_until = 0;
        for hunk in group_diff_ops(compare(before, splices, &old, &new), CONTEXT_LINES) {
            if hunk[0].old_range().start > shown_until {
                rows.push(gap.clone());
            }
            let _ = writeln!(result.patch, "{}", UnifiedHunkHeader::new(&hunk));
            for op in &hunk {
                for change in op.iter_changes(&old, &new) {
                    let (sign, line) = (change.tag(), change.value());
                    if sign != ChangeTag::Equal {
                        result.first_changed_line.get_or_insert(op.new_range().start + 1);
                    }
                    let (body, end) = lines::body_and_end(line);
                    let body = shorten(body);
                    let end = if end.is_empty() { b"\n\\ No newline at end of file\n" } else { end };
                    let _ = write!(result.patch, "{sign}{body}{}", String::from_utf8_lossy(end));
                    let number = change.old_index().or(change.new_index()).unwrap_or_default() + 1;
                    rows.push(format!("{sign}{number:width$} {}", body.trim_start_matches('\u{feff}')));
                }
                shown_until = op.old_range().end;
            }
        }
        if shown_until < old.len() {
            rows.push(gap);
        }
        result.diff = rows.join("\n");
        result
    }
}

/// Sized once, because growing by doubling would not fit in memory for millions of lines.
fn index(file: &[u8]) -> Vec<&[u8]> {
    let mut index = Vec::with_capacity(lines::count_ends(file) + 1);
    index.extend(lines::split(file));
    index
}

/// Details are saved with the session, where the one line of a minified file would be stored four times.
fn shorten(body: &[u8]) -> Cow<'_, str> {
    let text = String::from_utf8_lossy(body);
    if text.len() <= MAX_BYTES {
        text
    } else {
        format!("{}... [cut]", &text[..text.floor_char_boundary(MAX_BYTES)]).into()
    }
}

fn compare(before: &[u8], splices: &[Splice], old: &[&[u8]], new: &[&[u8]]) -> Vec<DiffOp> {
    let mut ops = Vec::new();
    // The lines that `ops` covers, and the line of the old file that holds the byte `position`.
    let (mut old_done, mut new_done) = (0, 0);
    let (mut old_line, mut position) = (0, 0);
    let mut splices = splices.iter().peekable();
    while let Some(first) = splices.peek() {
        let len = old_line + lines::count_ends(&before[position..first.range.start]) - old_done;
        push(&mut ops, DiffOp::Equal { old_index: old_done, new_index: new_done, len });
        let (old_start, new_start) = (old_done + len, new_done + len);
        let mut new_line = new_start;
        (old_line, position) = (old_start, first.range.start);
        while let Some(splice) = splices.next_if(|next| !before[position..next.range.start].contains(&b'\n')) {
            old_line += lines::count_ends(&before[splice.range.clone()]);
            new_line += lines::count_ends(&splice.bytes);
            position = splice.range.end;
        }
        (old_done, new_done) = (old.len().min(old_line + 1), new.len().min(new_line + 1));
        for op in capture_diff(Algorithm::Myers, old, old_start..old_done, new, new_start..new_done) {
            push(&mut ops, op);
        }
    }
    push(&mut ops, DiffOp::Equal { old_index: old_done, new_index: new_done, len: old.len() - old_done });
    ops
}

/// Grouping into hunks needs each unchanged stretch to be one operation.
fn push(ops: &mut Vec<DiffOp>, op: DiffOp) {
    match (ops.last_mut(), op) {
        (_, DiffOp::Equal { len: 0, .. }) => {}
        (Some(DiffOp::Equal { len, .. }), DiffOp::Equal { len: more, .. }) => *len += more,
        _ => ops.push(op),
    }
}

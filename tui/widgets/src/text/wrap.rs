//! Breaks lines to a width.

use std::ops::Range;

use ratatui::style::Style;
use unicode_segmentation::UnicodeSegmentation;

use super::{Row, Run, cells, width};

/// Finds where one line breaks: after a blank, beside a wide character, or else anywhere. A blank can hang past the
/// edge.
pub(crate) fn breaks(line: &str, most: usize, cells: impl Fn(&str) -> usize) -> Vec<Range<usize>> {
    let (mut rows, mut start, mut used, mut has_word) = (Vec::new(), 0, 0, false);
    // This is the last place where the line may break, with the cells before it.
    let mut break_point = None;
    for (at, grapheme) in line.grapheme_indices(true) {
        let (cells, is_blank) = (cells(grapheme), grapheme == " ");
        if cells == 2 && has_word {
            break_point = Some((at, used));
        }
        while used + cells > most + usize::from(is_blank) && at > start {
            let (end, before) = break_point.take().unwrap_or((at, used));
            rows.push(start..end);
            (start, used) = (end, used - before);
        }
        used += cells;
        has_word |= !is_blank;
        if has_word && (is_blank || cells == 2) {
            break_point = Some((at + grapheme.len(), used));
        }
    }
    rows.push(start..line.len());
    rows
}

/// Wraps one line into rows of at most `most` cells.
pub fn wrap(runs: Vec<Run>, most: usize) -> Vec<Row> {
    let line = Row::from(runs);
    if line.width() <= most {
        return vec![line];
    }
    let (text, mut runs, mut run_start, mut joiner) = (line.text(), line.runs.iter().peekable(), 0, None);
    let mut rows = Vec::new();
    for range in breaks(&text, most.max(2), cells) {
        let has_blank = range.end < text.len() || width(&text[range.clone()]) > most;
        let has_blank = has_blank && text[range.clone()].ends_with(' ');
        let (mut row, end) = (Row { joiner, ..Row::default() }, range.end - usize::from(has_blank));
        while let Some(run) = runs.peek().filter(|_| run_start < range.end) {
            let run_end = run_start + run.text.len();
            let part = text.get(run_start.max(range.start)..run_end.min(end)).filter(|part| !part.is_empty());
            row.runs.extend(part.map(|part| Run { text: part.into(), style: run.style, link: run.link.clone() }));
            if run_end > range.end {
                break;
            }
            run_start = run_end;
            runs.next();
        }
        joiner = Some(if has_blank { " " } else { "" });
        rows.push(row);
    }
    rows
}

/// Wraps each line of `text`.
pub fn paragraphs(text: &str, style: Style, most: usize) -> Vec<Row> {
    text.lines().flat_map(|line| wrap(vec![Run::new(line, style)], most)).collect()
}

/// Puts `mark` before the first row, and as many blanks before the others.
pub fn hang(mark: Run, rows: Vec<Row>) -> Vec<Row> {
    let blanks = Run::raw(" ".repeat(width(&mark.text)));
    let marks = [mark].into_iter().chain(std::iter::repeat(blanks));
    rows.into_iter().zip(marks).map(|(row, mark)| row.with_prefix(mark)).collect()
}

//! Lays out tables.

use pulldown_cmark::Alignment;

use crate::text::{width, wrap};
use crate::{Role, Row, Run, Theme};

pub(super) type Cell = Vec<Run>;

const MIN_COLUMN_CELLS: usize = 6;

/// Lays out a table of plain text, whose first row is its head.
pub fn table(cells: Vec<Vec<String>>, most: usize, theme: &Theme) -> Vec<Row> {
    let cells = cells.into_iter().map(|row| row.into_iter().map(|cell| vec![Run::raw(cell)]).collect());
    aligned(cells.collect(), &[], most, theme)
}

pub(super) fn aligned(mut cells: Vec<Vec<Cell>>, alignments: &[Alignment], most: usize, theme: &Theme) -> Vec<Row> {
    let count = cells.first().map_or(0, Vec::len);
    cells.iter_mut().for_each(|row| row.resize(count, Vec::new()));
    cells.iter_mut().take(1).flatten().flatten().for_each(|run| run.style = run.style.bold());
    let natural = |column: usize| cells.iter().map(|row| row[column].iter().map(|run| width(&run.text)).sum()).max();
    let natural: Vec<usize> = (0..count).map(|column| natural(column).unwrap_or(0).max(1)).collect();
    // The widest columns give way first.
    let fits = |cap: &usize| natural.iter().map(|cells| cells.min(cap) + 3).sum::<usize>() < most;
    let Some(cap) = (MIN_COLUMN_CELLS..=most).rev().find(fits) else { return as_records(&cells, most) };
    let widths: Vec<_> = natural.iter().map(|cells| cap.min(*cells)).collect();

    let border = theme.fg(Role::BorderMuted);
    let rule = |[left, middle, right]: [&str; 3]| {
        let spans: Vec<_> = widths.iter().map(|cells| "─".repeat(cells + 2)).collect();
        Row::new([left, &spans.join(middle), right].concat(), border)
    };
    let (wraps, mut rows) = (natural != widths, vec![rule(["┌", "┬", "┐"])]);
    for (index, row) in cells.into_iter().enumerate() {
        rows.extend((index == 1 || index > 1 && wraps).then(|| rule(["├", "┼", "┤"])));
        let mut columns: Vec<_> =
            row.into_iter().zip(&widths).map(|(cell, cells)| wrap(cell, *cells).into_iter()).collect();
        for _ in 0..columns.iter().map(ExactSizeIterator::len).max().unwrap_or(0) {
            let mut runs = vec![Run::new("│", border)];
            for (index, column) in columns.iter_mut().enumerate() {
                let part = column.next().unwrap_or_default();
                let spare = widths[index].saturating_sub(part.width());
                let before = match alignments.get(index) {
                    Some(Alignment::Right) => spare,
                    Some(Alignment::Center) => spare / 2,
                    _ => 0,
                };
                runs.push(Run::raw(" ".repeat(before + 1)));
                runs.extend(part.runs);
                runs.extend([Run::raw(" ".repeat(spare - before + 1)), Run::new("│", border)]);
            }
            rows.push(runs.into());
        }
    }
    rows.push(rule(["└", "┴", "┘"]));
    rows
}

/// With no room for columns, each cell gets a line with its heading.
fn as_records(cells: &[Vec<Cell>], most: usize) -> Vec<Row> {
    let Some((head, body)) = cells.split_first() else { return Vec::new() };
    let field = |(name, value): (&Vec<Run>, &Vec<Run>)| wrap([&name[..], &[Run::raw(": ")], value].concat(), most);
    let records: Vec<Vec<_>> = body.iter().map(|row| head.iter().zip(row).flat_map(field).collect()).collect();
    if body.is_empty() { wrap(head.join(&Run::raw(", ")), most) } else { records.join(&Row::default()) }
}

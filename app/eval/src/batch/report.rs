//! A batch's report, as a summary and as a page with the diffs.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use maud::{Markup, html};
use pinion_text::{counted, dollars, milliseconds};

use super::rows::{PATCH, Row, SESSION, Status};
use crate::page;

/// The page links to what it has no room for.
const MAX_PATCH_BYTES: usize = 100 << 10;
const MAX_PATCHES_BYTES: usize = 10 << 20;

pub fn summary(rows: &[Row]) -> String {
    let counts = Status::ALL.map(|status| (status, rows.iter().filter(|row| row.status == status).count()));
    let counts = counts.iter().filter(|(_, count)| *count > 0).map(|(status, count)| match status {
        Status::Limit => format!("{count} reached a limit"),
        Status::Error => counted(*count, "error"),
        _ => format!("{count} {}", status.word()),
    });
    let cost = dollars(rows.iter().fold(0.0, |sum, row| sum + row.cost));
    format!("{}: {}. Cost: {cost}.", counted(rows.len(), "task"), Vec::from_iter(counts).join(", "))
}

pub fn save_page(folder: &Path, title: &str, rows: &[Row]) -> Result<PathBuf> {
    let mut room = MAX_PATCHES_BYTES;
    let content = html! {
        p { (summary(rows)) }
        table {
            tr { th { "Task" } th { "Status" } th { "Cost" } th { "Time" } th { "Model" } }
            @for row in rows {
                tr {
                    td { a href={ "#" (row.id) } { (row.id) } }
                    td class=(row.status.word()) { (row.status.word()) @if let Some(limit) = &row.limit { ": " (limit) } }
                    td { (dollars(row.cost)) }
                    td { (milliseconds(row.duration_ms)) }
                    td { (row.model) }
                }
            }
        }
        @for row in rows {
            h2 id=(row.id) { (row.id) " " small class=(row.status.word()) { (row.status.word()) } }
            pre { (row.detail) }
            @if let Ok(patch) = File::open(folder.join(&row.id).join(PATCH)) {
                p { a href={ "./" (row.id) "/" (PATCH) } { (PATCH) } " · " a href={ "./" (row.id) "/" (SESSION) } { (SESSION) } }
                (diff(patch, &mut room))
            }
        }
    };
    page::save(folder, title, content)
}

fn diff(patch: File, room: &mut usize) -> Markup {
    let (most, mut bytes) = (MAX_PATCH_BYTES.min(*room), Vec::new());
    _ = patch.take(most as u64).read_to_end(&mut bytes);
    *room -= bytes.len();
    html! {
        @if bytes.is_empty() && most > 0 { p { "It changed nothing." } }
        pre {
            @for line in String::from_utf8_lossy(&bytes).split_inclusive('\n') {
                @match line.chars().next() {
                    Some('+') => ins { (line) },
                    Some('-') => del { (line) },
                    _ if line.starts_with("diff ") => b { (line) },
                    _ => (line),
                }
            }
        }
        @if bytes.len() == most { p { "The rest is in the patch." } }
    }
}

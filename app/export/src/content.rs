//! Text, images and JSON, as any entry may hold them.

use std::io::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use maud::{Markup, html};
use pinion_types::{Content, Image};
use serde_json::Value;

use crate::figures::counted;
use crate::text::{excerpt, plain};

/// Entries and rows are grouped by this many, so that a browser lays out only the groups that are near the screen.
pub const CHUNK: usize = 100;
const OUTPUT_LINES: usize = 10;
const PROSE_LINES: usize = 40;
/// A few very long lines fill the screen as many short ones do.
const BYTES_PER_LINE: usize = 160;

pub fn put(out: &mut impl Write, markup: Markup) -> io::Result<()> {
    writeln!(out, "{}", markup.0)
}

/// Each piece, with `text` for those that are text.
pub fn pieces(content: &[Content], text: fn(&str) -> Markup) -> Markup {
    html! {
        @for piece in content {
            @match piece {
                Content::Text { text: words } => (text(words)),
                Content::Image(picture) => (image(picture)),
                Content::Unknown => (unknown()),
            }
        }
    }
}

pub fn unknown() -> Markup {
    html! { p.remark { "Unknown content type" } }
}

fn image(image: &Image) -> Markup {
    html! {
        // SVG is not among the types, since it can hold a script.
            @if Image::TYPES.contains(&&*image.mime_type) && !image.data.is_empty() && STANDARD.decode(&image.data).is_ok() {
            img alt="Attached image" src={ "data:" (image.mime_type) ";base64," (image.data) };
        } @else {
            p.remark { "An image that cannot be shown (" (excerpt(&image.mime_type)) ")" }
        }
    }
}

/// What a person wrote, with its line ends.
pub fn prose(text: &str) -> Markup {
    folded(text, PROSE_LINES, |part| html! { div.prose { (part) } })
}

/// What a program wrote.
pub fn output(text: &str) -> Markup {
    // A parser drops the first line end in a `pre`, unless there is an element before it.
    folded(text, OUTPUT_LINES, |part| html! { pre { samp { (part) } } })
}

/// Shows all of `text`, for a place that is folded already.
pub fn verbatim(text: &str) -> Markup {
    html! { pre { samp { (plain(text)) } } }
}

pub fn json(value: &Value) -> Markup {
    match value {
        Value::String(text) => verbatim(text),
        _ => verbatim(&format!("{value:#}")),
    }
}

/// Shows the first `lines` of a long text, and the rest on request.
pub fn folded(text: &str, lines: usize, show: impl Fn(&str) -> Markup) -> Markup {
    let text = plain(text);
    let (start, rest) = split(&text, lines);
    html! {
        @if !start.is_empty() { (show(start)) }
        @if !rest.is_empty() {
            details.rest {
                summary { (counted(rest.lines().count() as u64, "more line", "more lines")) }
                (show(rest))
            }
        }
    }
}

fn split(text: &str, lines: usize) -> (&str, &str) {
    let max_bytes = lines * BYTES_PER_LINE;
    let line_ends = || text.match_indices('\n').map(|(at, _)| at);
    // Hiding only a little is not worth a click.
    if text.len() <= max_bytes * 3 / 2 && line_ends().nth(lines * 3 / 2).is_none() {
        return (text, "");
    }
    match line_ends().take(lines).take_while(|at| *at <= max_bytes).last() {
        Some(at) => (&text[..at], &text[at + 1..]),
        None => text.split_at(text.floor_char_boundary(max_bytes)),
    }
}

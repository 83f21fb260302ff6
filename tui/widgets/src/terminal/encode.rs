//! Turns a canvas into lines of text and escape codes.
//!
//! A line that changes is written whole. Where the terminal gives a character another width than expected, that line
//! is off by a cell, and nothing stale is left behind.

use std::collections::HashSet;
use std::fmt::Write;
use std::rc::Rc;

use percent_encoding::{CONTROLS, utf8_percent_encode};
use ratatui::buffer::{Cell, CellWidth};
use ratatui::style::{Color, Modifier};

use super::{Capabilities, ImageProtocol};
use crate::text::MODIFIER_CODES;
use crate::{Canvas, InlineImage};

#[derive(PartialEq)]
pub(super) struct Line {
    text: String,
    /// How many cells the text takes.
    pub cells: usize,
    image: Option<Slice>,
}

#[derive(PartialEq)]
struct Slice {
    image: Rc<InlineImage>,
    row: u16,
    column: u16,
    /// All of the image's rows are on the canvas.
    is_whole: bool,
}

impl Line {
    pub fn write(&self, out: &mut String, capabilities: &Capabilities, uploaded: &mut HashSet<u32>) {
        *out += &self.text;
        let Some(Slice { image, row, column, is_whole }) = &self.image else { return };
        _ = write!(out, "\x1b[{}G", column + 1);
        match capabilities.images {
            Some(ImageProtocol::Kitty) => {
                out.extend(uploaded.insert(image.id).then(|| image.kitty_upload()).flatten());
                *out += &image.kitty_row(*row);
            }
            Some(ImageProtocol::Iterm2) if *is_whole && row + 1 == image.rows => *out += &image.iterm2(),
            _ => {}
        }
    }
}

pub(super) fn lines(canvas: &Canvas, capabilities: &Capabilities) -> Vec<Line> {
    let rows = canvas.buffer.content.chunks(usize::from(canvas.area().width).max(1));
    let line = |(y, cells): (usize, &[Cell])| {
        let image = canvas.images[y].clone().map(|(image, row, column)| {
            let own_rows = canvas.images.iter().flatten().filter(|(other, ..)| *other == image);
            let is_whole = own_rows.count() == usize::from(image.rows);
            Slice { image, row, column, is_whole }
        });
        let (text, cells) = text_of(cells, if capabilities.links { &canvas.links[y] } else { &[] }, capabilities);
        Line { text, cells, image }
    };
    rows.enumerate().map(line).collect()
}

fn text_of(cells: &[Cell], links: &[(std::ops::Range<u16>, Rc<str>)], capabilities: &Capabilities) -> (String, usize) {
    const PLAIN: (Color, Color, Modifier) = (Color::Reset, Color::Reset, Modifier::empty());
    let look = |cell: &Cell| {
        if capabilities.color { (cell.fg, cell.bg, cell.modifier) } else { (PLAIN.0, PLAIN.1, cell.modifier) }
    };
    let is_blank = |cell: &Cell| {
        cell.symbol() == " " && look(cell).1 == Color::Reset && !cell.modifier.contains(Modifier::REVERSED)
    };
    let end = cells.iter().rposition(|cell| !is_blank(cell)).map_or(0, |last| last + 1);
    let (mut out, mut current, mut open_link, mut x) = (String::new(), PLAIN, None, 0);
    while x < end {
        let (cell, link) = (&cells[x], links.iter().find(|(range, _)| range.contains(&(x as u16))).map(|(_, url)| url));
        if link != open_link {
            _ = write!(out, "\x1b]8;;{}\x1b\\", utf8_percent_encode(link.map_or("", |url| url), CONTROLS));
            open_link = link;
        }
        if look(cell) != current {
            current = look(cell);
            write_style(&mut out, current, capabilities);
        }
        out += cell.symbol();
        x += usize::from(cell.symbol().cell_width().max(1));
    }
    out += if open_link.is_some() { "\x1b]8;;\x1b\\" } else { "" };
    out += if current != PLAIN { "\x1b[m" } else { "" };
    // In the last column, this would erase what was just written.
    (out + if x < cells.len() { "\x1b[K" } else { "" }, x)
}

fn write_style(out: &mut String, (fg, bg, modifier): (Color, Color, Modifier), capabilities: &Capabilities) {
    *out += "\x1b[0";
    for (_, code) in MODIFIER_CODES.iter().filter(|(flag, _)| modifier.contains(*flag)) {
        _ = write!(out, ";{code}");
    }
    for (color, base) in [(fg, 30), (bg, 40)] {
        _ = match color {
            Color::Indexed(index @ 0..8) => write!(out, ";{}", base + index),
            Color::Indexed(index) => write!(out, ";{};5;{index}", base + 8),
            Color::Rgb(red, green, blue) if capabilities.true_color => {
                write!(out, ";{};2;{red};{green};{blue}", base + 8)
            }
            Color::Rgb(red, green, blue) => {
                write!(out, ";{};5;{}", base + 8, anstyle_lossy::rgb_to_xterm(anstyle::RgbColor(red, green, blue)).0)
            }
            _ => Ok(()),
        };
    }
    out.push('m');
}

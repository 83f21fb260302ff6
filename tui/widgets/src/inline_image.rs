//! Images, for terminals that can show them.

use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::{ImageFormat, ImageReader};

/// Each row of an image is told from the others by one of these. They are the start of kitty's list.
const ROW_MARKS: &str = "\u{305}\u{30d}\u{30e}\u{310}\u{312}\u{33d}\u{33e}\u{33f}\u{346}\u{34a}\u{34b}\u{34c}\
    \u{350}\u{351}\u{352}\u{357}\u{35b}\u{363}\u{364}\u{365}";
const PLACEHOLDER: char = '\u{10eeee}';
const MAX_ROWS: u32 = 20;
const MAX_DECODED_BYTES: u64 = 64 << 20;
/// The pixels of a usual cell. The terminal keeps the image's shape within the cells that it is given.
const CELL_PIXELS: (u32, u32) = (8, 16);

/// An image, with a size in cells.
#[derive(Debug)]
pub struct InlineImage {
    /// The image's width and height in pixels.
    pub pixels: (u32, u32),
    pub(crate) id: u32,
    pub(crate) rows: u16,
    columns: u16,
    bytes: Vec<u8>,
}

fn reader(bytes: &[u8]) -> Option<ImageReader<Cursor<&[u8]>>> {
    let mut reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format().ok()?;
    let mut limits = image::Limits::default();
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    reader.limits(limits);
    Some(reader)
}

impl PartialEq for InlineImage {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl InlineImage {
    /// Measures an image. Returns `None` if `base64` is no PNG, JPEG, GIF or WebP.
    pub fn new(base64: &str, most_columns: usize) -> Option<Self> {
        let bytes = BASE64_STANDARD.decode(base64).ok()?;
        let (width, height) = reader(&bytes)?.into_dimensions().ok()?;
        let (across, down) =
            (f64::from(width) / f64::from(CELL_PIXELS.0), f64::from(height) / f64::from(CELL_PIXELS.1));
        let scale = (most_columns as f64 / across).min(f64::from(MAX_ROWS) / down).min(1.0);
        let [columns, rows] = [across, down].map(|cells| ((cells * scale).round() as u16).max(1));
        // Ids are shared with every other program in the terminal.
        let id = (getrandom::u32().ok()? >> 8).max(1);
        Some(Self { pixels: (width, height), id, rows, columns, bytes })
    }

    /// Returns the codes that send the image to a terminal that speaks kitty's protocol, which takes no format but PNG.
    pub(crate) fn kitty_upload(&self) -> Option<String> {
        const CHUNK_BYTES: usize = 3072;
        let (reader, mut converted) = (reader(&self.bytes)?, Vec::new());
        if reader.format() != Some(ImageFormat::Png) {
            reader.decode().ok()?.write_to(Cursor::new(&mut converted), ImageFormat::Png).ok()?;
        }
        let chunks = if converted.is_empty() { &self.bytes } else { &converted }.chunks(CHUNK_BYTES);
        let (last, mut head) =
            (chunks.len() - 1, format!("a=T,U=1,f=100,i={},c={},r={},", self.id, self.columns, self.rows));
        let command = |(index, chunk)| {
            let (head, more) = (std::mem::take(&mut head), u8::from(index < last));
            format!("\x1b_G{head}q=2,m={more};{}\x1b\\", BASE64_STANDARD.encode(chunk))
        };
        Some(chunks.enumerate().map(command).collect())
    }

    /// Returns text that stands for one row of the uploaded image, so that it scrolls and is erased like any other.
    pub(crate) fn kitty_row(&self, row: u16) -> String {
        let mark = |index: u16| ROW_MARKS.chars().nth(index.into()).unwrap_or_default();
        let [_, red, green, blue] = self.id.to_be_bytes();
        let rest = String::from(PLACEHOLDER).repeat(usize::from(self.columns) - 1);
        format!("\x1b[38;2;{red};{green};{blue}m{PLACEHOLDER}{}{}{rest}\x1b[m", mark(row), mark(0))
    }

    /// Returns the codes that draw the whole image from its last row, in iTerm2's protocol.
    pub(crate) fn iterm2(&self) -> String {
        let Self { rows, columns, bytes, .. } = self;
        let up = if *rows > 1 { format!("\x1b[{}A", rows - 1) } else { String::new() };
        let (size, data) = (bytes.len(), BASE64_STANDARD.encode(bytes));
        format!(
            "\x1b7{up}\x1b]1337;File=inline=1;doNotMoveCursor=1;size={size};width={columns};height={rows}:{data}\x07\x1b8"
        )
    }
}

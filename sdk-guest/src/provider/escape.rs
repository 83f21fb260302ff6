//! Escapes long text eight bytes at a time. A guest pays for each turn of a loop, and serde_json makes one for each byte.

use std::io::{self, Write};

use serde::Serializer;
use serde_json::ser::Formatter;

const WORD: usize = 8;
const BUFFER_BYTES: usize = 1024;

/// Use this with `#[serde(serialize_with)]` on text that can be long. Only a [`JsonBody`](super::JsonBody) writes it as
/// a string.
pub fn long_text<S: Serializer>(text: &impl AsRef<str>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(text.as_ref().as_bytes())
}

pub(super) struct BytesAsText;

impl Formatter for BytesAsText {
    fn write_byte_array<W: Write + ?Sized>(&mut self, writer: &mut W, mut text: &[u8]) -> io::Result<()> {
        let (mut buffer, mut filled) = ([b'"'; BUFFER_BYTES + 2 * WORD], 1);
        while !text.is_empty() {
            let word = text.first_chunk().copied().unwrap_or_else(|| padded(text));
            let plain = plain_bytes(word);
            buffer[filled..][..WORD].copy_from_slice(&word);
            (filled, text) = (filled + plain, &text[plain..]);
            if let Some((byte, rest)) = text.split_first().filter(|_| plain < WORD) {
                let (sequence, length) = escaped(*byte);
                buffer[filled..][..WORD].copy_from_slice(&sequence);
                (filled, text) = (filled + length, rest);
            }
            if filled > BUFFER_BYTES {
                writer.write_all(&buffer[..std::mem::take(&mut filled)])?;
            }
        }
        buffer[filled] = b'"';
        writer.write_all(&buffer[..=filled])
    }
}

/// The zeros are control characters, so the plain bytes end where the text does.
fn padded(end: &[u8]) -> [u8; WORD] {
    let mut word = [0; WORD];
    word[..end.len()].copy_from_slice(end);
    word
}

/// How many come before the first control character, quote or backslash.
fn plain_bytes(word: [u8; WORD]) -> usize {
    let (word, each) = (u64::from_le_bytes(word), |byte: u8| u64::from_le_bytes([byte; WORD]));
    // Subtracting sets the top bit of the first byte that is too small. What it does to later ones does not matter.
    let below = |word: u64, limit: u8| word.wrapping_sub(each(limit)) & !word;
    let special = below(word, b' ') | below(word ^ each(b'"'), 1) | below(word ^ each(b'\\'), 1);
    (special & each(0x80)).trailing_zeros() as usize / 8
}

fn escaped(byte: u8) -> ([u8; WORD], usize) {
    let digit = |half: u8| b"0123456789abcdef"[usize::from(half)];
    let letter = match byte {
        b'\n' => b'n',
        b'\t' => b't',
        b'\r' => b'r',
        0x08 => b'b',
        0x0c => b'f',
        b'"' | b'\\' => byte,
        _ => return ([b'\\', b'u', b'0', b'0', digit(byte >> 4), digit(byte & 15), 0, 0], 6),
    };
    ([b'\\', letter, 0, 0, 0, 0, 0, 0], 2)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::provider::seeded())]
        #[test]
        fn it_writes_what_serde_json_would(text in r#"([\x00-\x21"\\é世🎉\x7f]|[a-z ]{0,20}){0,400}"#) {
            let mut written = Vec::new();
            BytesAsText.write_byte_array(&mut written, text.as_bytes()).unwrap();
            prop_assert_eq!(String::from_utf8(written).unwrap(), serde_json::to_string(&text).unwrap());
        }
    }
}
